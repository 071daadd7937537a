-- Native code yields by a return, from every kind of frame that can be above a resume.
local yield = coroutine.yield

local function drain(name, body, ...)
  local co, sum, count = coroutine.create(body), 0, 0
  local results = table.pack(coroutine.resume(co, ...))
  while coroutine.status(co) == "suspended" do
    count = count + results.n
    sum = (sum * 31 + (tonumber(results[2]) or 1)) % 1000003
    if count % 997 == 0 then sum = sum + #debug.traceback(co):gsub("[^\n]", "") end
    results = table.pack(coroutine.resume(co, count, sum, nil))
  end
  print(name, sum, count, results[1], results[2])
end

drain("in a loop", function()
  local total = 0
  for i = 1, 6000 do
    local a, b, c, d = yield(i, i + 1)
    total = total + a + b + (c or 0) + (d or 0)
    yield()
  end
  return total
end)

drain("sometimes, in nested loops", function()
  for i = 1, 90 do
    for j = 1, 90 do
      if (i + j) % 3 == 0 then yield(i * j) end
    end
    yield(select("#", yield(table.unpack({i, i, i}, 1, i % 4))))
  end
end)

local function walk(depth, label)
  if depth == 0 then return (yield(label)) end
  return walk(depth - 1, label * 2) + walk(depth - 1, label * 2 + 1)
end
drain("deep in calls", walk, 12, 1)

local function rarely(i) return i % 5 == 0 and yield(i) or i end
local function inTail(...) return yield(...) end
drain("inlined, in a tail and with varargs", function(...)
  local total = 0
  for i = 1, 6000 do total = total + rarely(i) + inTail(...) + yield(...) end
  return total
end, 1, 2)

local proxy = setmetatable({}, {
  __index = function(_, key) return (yield(key)) end,
  __lt = function() return yield(0) % 2 == 0 end,
})
local function step(_, last) if last < 2 then yield(last) return last + 1 end end
drain("under pcall, metamethods and iterators", function()
  local total = 0
  for i = 1, 3000 do
    local _, value = pcall(function() local got = yield(i) return i % 9 == 0 and error(got) or got end)
    total = total + value + proxy[i] + (proxy < proxy and 1 or 0)
    for n in step, nil, 0 do total = total + n end
  end
  return total
end)

local function tryYield(i) yield(i) return true end
drain("across C", function()
  local refused = 0
  for i = 1, 6000 do
    tryYield(i)
    if i % 500 == 0 then
      print(pcall(table.sort, {1, 2}, tryYield))
      refused = refused + 1
    end
  end
  return refused
end)
print(pcall(tryYield, 1))

drain("with a value to close", function()
  for i = 1, 3000 do
    local guard <close> = setmetatable({}, {__close = function() yield(-i) end})
    yield(i)
    if i == 2500 then yield = function(n) return n end end
  end
end)
