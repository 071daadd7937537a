-- Inlined metamethods and iterators count against the limit of nested C calls, as called ones do.
local calls, isEndless = 0, false
local Box = {}
local box = setmetatable({}, Box)

local function report(name, body)
  for step = 1, 30000 do body(step) end
  isEndless, calls = true, 0
  local ok, problem = pcall(body, 0)
  print(name, ok, tostring(problem):match("C stack overflow"), calls)
  isEndless = false
end

function Box.__add(a, b)
  calls = calls + 1
  if isEndless then return (a + b) + 1 end
  return b
end
report("metamethod", function(step) return box + step end)

function Box.__sub(a, b)
  calls = calls + 1
  if isEndless then return (a - b) + 1 end
  return b
end
function Box.__mul(a, b) return (a - b) + 1 end
report("one within another", function(step) return box * step end)

local function iterate(limit, i)
  calls = calls + 1
  if isEndless then
    for _ in iterate, limit, 0 do end
  end
  if i < limit then return i + 1 end
end
report("iterator", function() for _ in iterate, 2, 0 do end end)

-- The call that passes the limit is itself an inlined one.
function Box.__div(_, b)
  calls = calls + 1
  return b
end
local function descend(step)
  local quotient = box / step
  if isEndless or step % 2 == 1 then
    local ok, problem = pcall(descend, 0)
    if not ok then error(problem, 0) end
  end
  return quotient
end
report("at the limit", descend)

-- A yield forgets the count, and the calls still complete their instructions.
function Box.__mod(_, b)
  if b % 10000 == 0 then return coroutine.yield(b) end
  return b
end
function Box.__pow(a, b) return (a % b) + 1 end
local resume = coroutine.wrap(function()
  local sum = 0
  for step = 1, 40000 do sum = sum + box ^ step end
  isEndless, calls = true, 0
  print(sum, (pcall(function() return box + 1 end)), calls)
end)
for answer = 1, 5 do print(resume(answer)) end
