-- Appends, inserts and removals, with holes and handlers. Each border must be Lua's.
local seed = 3
local function random(limit)
  seed = (seed * 1103515245 + 12345) % 2147483648
  return seed // 256 % limit + 1
end
local handled = 0
local metatables = {false, false, {}, {
  __index = function() handled = handled + 1 end,
  __newindex = function(t, key, value) handled = handled + 100; rawset(t, key, value) end,
}}
local digest = 0
for round = 1, 4000 do
  local list = setmetatable(({{}, {1, 2, 3}, {1, nil, 3, 4, 5}, {[2] = 2}})[random(4)], metatables[random(4)] or nil)
  for step = 1, 60 do
    local action = random(12)
    if action <= 3 then list[#list + 1] = step
    elseif action <= 5 then table.insert(list, step)
    elseif action <= 7 then table.insert(list, random(#list + 1), step)
    elseif action == 8 then table.remove(list)
    elseif action == 9 then table.remove(list, random(#list + 1))
    elseif action == 10 and round % 2 == 0 then list[random(#list + 2)] = nil
    elseif action == 11 then list[random(#list + 3)] = step
    end
    digest = (digest * 31 + #list) % 1000000007
  end
  for key, value in pairs(list) do digest = (digest * 31 + key * 7 + value) % 1000000007 end
  if round % 400 == 0 then print(digest, handled) end
end
