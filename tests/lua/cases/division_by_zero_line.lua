-- Lua 5.4.4 does not save its position before an integer division, so the line in this error is
-- that of an earlier instruction.
local function quotient(a, b)
  local c = a + 1
  return c // b
end
local function remainder(t, b)
  local n = #t
  local c = n + 1
  return c % b
end
local sum = 0
for i = 1, 300000 do sum = sum + quotient(i, 3) + remainder(arg, 3) end
print(sum, pcall(quotient, 1, 0))
print(pcall(remainder, arg, 0))
