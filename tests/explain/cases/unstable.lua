local function total(values)
  local sum = 0
  for i = 1, #values do
    sum = sum + values[i] * 2
  end
  return sum
end

local whole, mixed = {}, {}
for i = 1, 1000 do
  whole[i] = i
  mixed[i] = i % 3 == 0 and i + 0.5 or i
end
local rounds = tonumber(arg[1])
for _ = 1, rounds do total(whole) end
for _ = 1, rounds do total(mixed) end
