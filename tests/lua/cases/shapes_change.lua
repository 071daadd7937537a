-- One access meets tables whose keys move, die and come back, or are too many for a shape.
local function read(t) return t.key end
local function write(t, value) t.key = value end
local Class = {method = function() return 1 end}
Class.__index = Class
local function call(t) return t:method() end

local function filled(count, t)
  for i = 1, count do t["name" .. i] = i end
  return t
end

local steady, total = setmetatable({key = 1, other = 2}, Class), 0
for i = 1, 30000 do
  write(steady, i)
  total = total + read(steady) + call(steady)
end
print(total)

local function check(t)
  local before, method = read(t), call(t)
  assert(before == rawget(t, "key") and method == (rawget(t, "method") and 2 or 1))
  write(t, (before or 0) + 1)
  assert(rawget(t, "key") == (before or 0) + 1)
  local keys = 0
  for key in next, t do keys = keys + (key == "key" and 1 or 0) end
  assert(keys == 1)
  total = total + read(t) + method
end

local function own() return 2 end
local changes = {
  function(t, i) t["extra" .. i % 9] = i end,
  function(t, i) t["extra" .. i % 9] = nil end,
  function(t, i) t[i % 5 + 0.5], t[i % 3] = true, i end,
  function(t) t.key = nil end,
  function(t) t.key = nil; collectgarbage("step") end,
  function(t) t.method = not rawget(t, "method") and own or nil end,
  function(t, i) t[{}], t[true] = i, i end,
}
for _, mode in ipairs({"generational", "incremental"}) do
  collectgarbage(mode)
  for _, size in ipairs({0, 1, 3, 7, 63, 126, 127, 128, 200}) do
    local tables = {filled(size, {}), filled(size, {key = 5}), filled(size, {method = own})}
    setmetatable(tables[1], Class)
    setmetatable(tables[2], Class)
    setmetatable(tables[3], {__index = Class, __mode = "k"})
    for i = 1, 600 do
      local t = tables[i // 20 % 3 + 1]
      changes[i * i // 7 % #changes + 1](t, i)
      check(t)
      check(t)
    end
  end
end
print(total)
