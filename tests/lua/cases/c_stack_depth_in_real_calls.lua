-- The depth of "C stack overflow", where the calls that count are not the ones that recurse.
local calls, isEndless = 0, false

local function report(name, body)
  for step = 1, 30000 do body(step) end
  isEndless, calls = true, 0
  local ok, problem = pcall(body, 0)
  print(name, ok, problem:match("%S*%s*C stack overflow$"), calls)
  isEndless = false
end

-- Too long to be inlined.
local descend
local long = load("local descend, x = ... " .. ("x = x + 1 "):rep(150) .. "return (descend(x))")
function descend(x)
  calls = calls + 1
  if isEndless then string.gsub("a", "a", function() descend(x) end) end
  return x
end
local function callOut(_, x) return (long(descend, x)) end

local box = setmetatable({}, {
  __add = callOut,
  __sub = function(a, b) return (a + b) + 1 end,
  __mul = function(_, b) return long(descend, b) end,
  __div = function(_, b) return select(2, assert(pcall(descend, b))) end,
  __index = callOut,
  __newindex = callOut,
  __lt = callOut,
})
report("metamethod", function(step) return box + step end)
report("one within another", function(step) return box - step end)
report("tail call", function(step) return box * step end)
report("C function", function(step) return box / step end)
report("index", function(step) return box[step] end)
report("newindex", function(step) box[step] = step end)
report("order", function(step) return box < step end)

local function iterate(limit, i)
  if i < limit then return box + i end
end
report("iterator", function() for _ in iterate, 2, 0 do end end)

-- Lua counts each step of `pairs` and `ipairs` too, so one of them passes the limit first.
for _, loop in ipairs({"pairs", "ipairs"}) do
  local walk = load([[
    local each, list, count = ...
    local function walk(depth)
      for _ in each(list) do count() end
      if depth > 0 then assert(pcall(walk, depth - 1)) end
    end
    return walk]], "=" .. loop)(_G[loop], {1, 2}, function() calls = calls + 1 end)
  report(loop, function() walk(isEndless and 1000 or 1) end)
end
