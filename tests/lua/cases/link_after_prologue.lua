-- A function whose parameter a closure captures starts with a prologue. Code that leaves its region
-- right after that must not link back to the function's start.
local function adder(step)
  return function(x) return x + step end
end
local sum = 0
for i = 1, 300000 do sum = adder(i % 5)(sum) end
print(sum)
