-- Calls that are not inlined: any counts of arguments and results, and values that come back from
-- their slots.
local padding = ("n = n + 0 "):rep(300)
local function long(parameters, ending)
  return load(("return function(%s) %s %s end"):format(parameters, padding, ending), "=long")()
end

local callers = [[
  local callee = ...
  local function tail(...) return callee(...) end
  local function pack(...) return select("#", ...), ... end
  local box = setmetatable({}, {__index = function(_, n) return callee(n) end})
  return function(n, x, y)
    callee(n)
    local a = callee(n, x)
    local b, c, d = callee(n, y, x)
    x, y = y, x
    local e, f = tail(n, x, y, a)
    return a, b, c, d, e, f, box[n], x, y, pack(callee(n, x, y))
  end]]

local function report(name, ...)
  local callees = {...}
  local runs = {}
  local function any(n, ...) return callees[n % #callees + 1](n, ...) end
  for _, callee in ipairs({callees[1], any}) do
    runs[#runs + 1] = load(callers, "=" .. name)(callee)
  end
  for _, run in ipairs(runs) do
    local step = coroutine.wrap(function()
      for n = 1, 12000 do
        -- The types change late, so exits copy the arguments.
        local seen = table.pack(pcall(run, n, n < 11000 and n or "x", n < 11500 and 0.5 or nil))
        if n % 5500 == 0 or n > 11998 then print(name, table.unpack(seen, 1, seen.n)) end
      end
      return "done"
    end)
    repeat until step() == "done"
  end
end

report("none", long("n", ""))
report("fewer", long("n, a", "return a"))
report("more", long("n, a, b", "return b, a, n, 4, 5"))
report("varying", long("n, a", "if n % 3 == 0 then return end return n, a"))
report("varargs", long("n, ...", "return select('#', ...), ..."))
report("varargs, padded", long("n, a, b, ...", "return b, a"))
report("mixed", long("n, ...", "return ..., n"), long("n, a, b, c", "return c, a"), math.type)
report("raises", long("n, ...", "if n == 11000 then error('late', 2) end return n"))
report("yields", long("n, ...", "if n % 1000 == 0 then coroutine.yield() end return n, n"))
report("moves the stack", long("n, ...", [[
  if n % 5500 == 0 then collectgarbage() table.unpack({}, 1, n) end return n, 2]]))

-- A callee edits a local that its caller has a copy of.
local edit = long("n", "if n == 11000 then debug.setlocal(2, 1, 'edited') end")
local function copies(x, n)
  edit(n)
  local y = x
  edit(n + 1)
  return x, y
end
for n = 1, 12000 do
  local x, y = copies(n, n)
  if x ~= n or y ~= n then print(n, x, y) end
end

-- A vararg function overflows the stack at stock's depth.
local depth = 0
local function descend(n, ...)
  depth = depth + 1
  return n > 0 and 1 + descend(n - 1, n, n) or 0
end
for _ = 1, 2000 do descend(10) end
depth = 0
print(pcall(descend, math.huge))
print(depth)
