-- Code knows where a constant table keeps a field that changes, until the table's nodes move.
local function run(name, change)
  local step = load([[
    local state, change = ...
    return function(alias)
      local sum = 0
      for i = 1, 40000 do
        state.count = state.count + 1
        alias.count = alias.count + 2
        sum = sum + state.count + (state.spare or 0)
        if state.spare then state.spare = i end
        change(alias, i)
      end
      return sum, state.count, state.spare
    end]], name)
  local state = {count = 0, spare = 0}
  print(name, step(state, change)(state))
end

run("nothing", function() end)
run("names", function(t, i) if i > 30000 and i < 30100 then t["k" .. i] = i end end)
run("elements", function(t, i) if i > 30000 then t[i - 30000] = i end end)
run("objects", function(t, i) if i % 30000 == 0 then t[{}] = i end end)
run("rawset", function(t, i) if i % 30000 == 0 then rawset(t, 0.5, i) end end)
run("absent keys cleared", function(t, i) t[i] = nil end)
run("a dead key comes back", function(t, i)
  if i == 30000 then t.spare = nil collectgarbage() end
  if i == 30010 then t.spare = 1 end
end)
run("another key takes the node", function(t, i)
  if i == 30000 then t.spare = nil collectgarbage() end
  if i > 30010 and i < 30020 then t["k" .. i] = i t["k" .. i - 1] = nil end
end)
run("inherited once cleared", function(t, i)
  if i == 30000 then setmetatable(t, {__index = {spare = 7}, __newindex = {}}).spare = nil end
end)
run("weak", function(t, i)
  if i == 30000 then setmetatable(t, {__mode = "v"}) collectgarbage() t.other = 1 end
end)

total = 0
for i = 1, 40000 do
  total = total + i
  if i > 30000 and i < 30100 then _G["global" .. i] = i end
end
print(total)
