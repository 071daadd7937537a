-- Objects of native code are in none of the collector's lists until they are marked.
local function churn(n)
  for i = 1, n do last = {i, {x = i}, function() return i end} end
end

local function grown(i)
  local t = {}
  for n = 1, i % 70 do t[n] = {n} end
  for n = 1, i % 23 do t["key" .. n] = n end
  if i % 11 == 0 then t[0.5], t[-i] = i, i end
  return t
end

local function weigh(t)
  local sum = 0
  for _, value in pairs(t) do sum = sum + (type(value) == "table" and value[1] or value) end
  return sum
end

local function survivorsKeepTheirParts()
  local kept, sum = {}, 0
  for i = 1, 3000 do
    local t = grown(i)
    if i % 7 == 0 then kept[i % 50 + 1] = t end
    if i % 13 == 0 then table.insert(kept[1] or t, i) end
  end
  churn(5000)
  for _, t in pairs(kept) do sum = sum + weigh(t) end
  return sum
end

local function weakEntriesGo()
  local values, keys = setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "k"})
  local kept = {}
  for i = 1, 2000 do
    local t = {i}
    values[i], keys[t] = t, {t, function() return t end}
    if i % 100 == 0 then kept[#kept + 1] = t end
  end
  collectgarbage()
  churn(5000)
  local count = 0
  for _, t in pairs(values) do count = count + keys[t][2]()[1] end
  return count, #kept
end

local function finalizersSeeTheirFields()
  local sum = 0
  local class = {__gc = function(t) sum = sum + t.part[1] + t.get() end}
  for i = 1, 2000 do
    local t = {part = {i}, get = function() return i end}
    if i % 3 == 0 then setmetatable(t, class) end
  end
  collectgarbage()
  collectgarbage()
  return sum
end

local function deadThreadsCloseTheirUpvalues()
  local getters, sum = {}, 0
  local function body(i)
    local unseen, seen = {i}, {i}
    last = function() return unseen end
    coroutine.yield(function() return seen[1] end)
  end
  for i = 1, 2000 do
    getters[i % 40 + 1] = coroutine.wrap(body)(i)
    churn(3)
  end
  collectgarbage()
  churn(5000)
  for _, get in ipairs(getters) do sum = sum + get() end
  return sum
end

local function marksAreTakenBack(mode, other)
  local set, get
  do
    local value = {0}
    set, get = function(new) value = new end, function() return value end
  end
  local sum = 0
  for i = 1, 1500 do
    set({i, {i}})
    if i % 100 == 0 then
      collectgarbage("step")
      set({i, {-i}})
      collectgarbage(i % 200 == 0 and other or "collect")
      collectgarbage(mode)
      churn(3000)
    end
    sum = sum + get()[2][1]
  end
  return sum
end

local function memoryComesBack()
  collectgarbage()
  local before = collectgarbage("count")
  for i = 1, 3000 do last = grown(i) end
  last = nil
  collectgarbage()
  return math.abs(collectgarbage("count") - before) < 20
end

for _, modes in ipairs({{"generational", "incremental"}, {"incremental", "generational"}}) do
  collectgarbage(modes[1])
  print(modes[1], survivorsKeepTheirParts(), weakEntriesGo())
  print(finalizersSeeTheirFields(), deadThreadsCloseTheirUpvalues())
  print(marksAreTakenBack(table.unpack(modes)), memoryComesBack())
end
