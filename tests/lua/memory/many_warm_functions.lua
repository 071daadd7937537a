-- Thousands of functions get warm and no hotter. A loop that comes later still gets its code.
local functions, x = {}, 0
local body = ("x = (x * 3 + i) % 1001 if x > 500 then x = x - 1 end "):rep(12)
for n = 1, 4000 do functions[n] = load("local x, i = ... " .. body .. " return x") end
for _, f in ipairs(functions) do
  for i = 1, 150 do x = f(x, i) end
end
local function late(count)
  local sum = 0
  for i = 1, count do sum = (sum + i) % 77 end
  return sum
end
print(x, late(1000000))
