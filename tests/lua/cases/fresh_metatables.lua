-- Each object has its own metatable and closures, so a site knows only the metamethod's prototype.
local function counter(step)
  local count = 0
  return setmetatable({}, {
    __index = function(_, key) return count + #key end,
    __newindex = function(_, _, value) count = count + value * step end,
    __call = function(_, ...) return count + select("#", ...) end,
    __len = function() return count end,
    __add = function(_, other) return count - other end,
  })
end
local edits = {
  function(meta) meta.__index = {size = 5} end,
  function(meta) meta.__index = function() return 0.5 end end,
  function(meta) meta.__index = nil end,
  function(meta) meta.__newindex = nil end,
  function(meta) meta.__newindex = rawset end,
  function(meta) meta.__call = counter(3) end,
  function(meta) meta.__len = nil end,
  function(meta) meta.__add = rawequal end,
  function(meta, object) rawset(object, "size", 9) end,
  function(_, object) setmetatable(object, nil) end,
}
for _, edit in ipairs(edits) do
  local use = load([[
    local object, i = ...
    object.total = i
    return object.size + object(i, i) + #object + (object + 1)]], "=use")
  local sum = 0
  for i = 1, 500 do
    local object = counter(i % 4)
    if i % 200 == 0 then edit(getmetatable(object), object) end
    local ok, value = pcall(use, object, i)
    if ok then sum = sum + value else print(value) end
  end
  print(sum)
end
