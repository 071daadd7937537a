-- The error names the line of the division, whichever instruction last saved the position.
local function quotient(list, verbose)
  local sum, count = list.sum, list.count
  if verbose then
    tostring(sum)
  end
  return sum // count
end
local function remainder(t, b)
  local n = #t
  local c = n + 1
  return c % b
end
local function byConstant(a, isZero)
  if isZero then
    return a % 0
  end
  return a // 2
end
local good, sum = {sum = 10, count = 2}, 0
for i = 1, 300000 do
  sum = sum + quotient(good, i % 4 ~= 0) + remainder(arg, 3) + byConstant(i)
end
print(sum, pcall(quotient, {sum = 1, count = 0}, false))
print(pcall(quotient, {sum = 1, count = 0}, true))
print(pcall(remainder, arg, 0))
print(pcall(byConstant, 1, true))
