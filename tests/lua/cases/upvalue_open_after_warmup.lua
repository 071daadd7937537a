-- Code that has seen only closed upvalues meets open ones.
local function counter(rounds)
  local count = 0
  local function bump(by) count = count + by return count end
  for _ = 1, rounds do count = bump(1) + 1 end
  return bump, count
end

local bumps, sum = {}, 0
for n = 1, 8 do bumps[n] = counter(0) end
for i = 1, 40000 do sum = sum + bumps[i % 8 + 1](i) end
print(sum, select(2, counter(3)), select(2, counter(40000)), bumps[1](1))
