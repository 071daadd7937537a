-- Nearly all of a constructor's tables are filled and dropped. The few that stay empty are kept.
local function new() return {} end
local names, kept, sum = {}, {}, 0
for i = 1, 17 do names[i] = "field" .. i end
for i = 1, 600000 do
  local record = new()
  if i > 50000 and i % 16 == 0 then
    kept[#kept + 1] = record
  else
    for k = 1, #names do record[names[k]] = k end
    sum = sum + record.field3
  end
end
print(sum, #kept)
