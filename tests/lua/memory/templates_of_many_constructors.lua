-- Each of many constructors wastes too little to matter by itself.
local kept = {}
for _ = 1, 60 do
  local fill = load([=[
    local kept, fields = ...
    local names = {}
    for i = 1, 17 do names[i] = "field" .. i end
    for i = 1, 6000 do
      local record = {}
      if i > 5400 then fields = 0; kept[#kept + 1] = record end
      for k = 1, fields do record[names[k]] = k end
    end]=])
  kept[#kept + 1] = fill
  fill(kept, 17)
end
print(#kept)
