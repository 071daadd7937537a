scale = 2
local function scaled(count)
  local sum = 0
  for i = 1, count do
    sum = sum + i % 7 * scale
  end
  return sum
end

local rounds = tonumber(arg[1])
for round = 1, rounds do
  scaled(1000)
  if round > rounds // 2 then scale = round end
end
