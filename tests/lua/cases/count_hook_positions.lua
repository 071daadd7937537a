-- A count hook fires at the same instructions as in the interpreter, whatever was inlined.
local Vector = {}
Vector.__index = Vector
local function vector(x) return setmetatable({x = x}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x) end
function Vector.__lt(a, b) return a.x < b.x end
function Vector.__call(a, k) return a.x * k end
function Vector:half() return self.x // 2 end
local function total(...)
  local sum = 0
  for i = 1, select("#", ...) do sum = sum + (select(i, ...)) end
  return sum
end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local function upto(limit, i) if i < limit then return i + 1 end end
local function guarded(i) return pcall(math.abs, i) end
local list = {1, 2.5, 3, 4}

local bodies = {
  function(i) return i % 3 == 0 and i * 2 or i / 2 end,
  function(i) return (vector(i) + vector(2)):half() + vector(3)(i) end,
  function(i) return vector(i % 5) < vector(2) and 1 or 0 end,
  function(i) return total(i, 2, table.unpack(list)) end,
  function(i) return fib(i % 7) end,
  function(i)
    for _, v in ipairs(list) do i = i + v end
    for _, v in pairs(list) do i = i + v end
    for k in upto, 3, 0 do i = i + k end
    return i
  end,
  function(i) return select(2, pcall(fib, 1)) + select(2, guarded(i)) end,
  function(i) return #(("%d"):format(i) .. i .. "x"):gsub("%d", function(d) return d .. d end) end,
  function(i) return pcall(function() return i % 50 == 0 and {} + 1 end) and 1 or 0 end,
  function(i) return pcall(function() return i / 2 | 1 end) and 1 or 0 end,
  function(i) return coroutine.wrap(function() coroutine.yield(i) end)() end,
}
for _, period in ipairs{256, 257, 1009, 100} do
  for index, body in ipairs(bodies) do
    local fired, digest, sum = 0, 0, 0
    debug.sethook(function()
      fired, digest = fired + 1, digest * 31 + debug.getinfo(2, "l").currentline + sum // 1
      digest = digest % 1000003
    end, "", period)
    for i = 1, 3000 do sum = sum + body(i) end
    debug.sethook()
    print(period, index, fired, digest, sum)
  end
end

-- As a sandbox uses it.
local turns = 0
print(pcall(function()
  debug.sethook(function() error("too long", 0) end, "", 1000000)
  while true do turns = turns + 1 end
end))
debug.sethook()
print(turns)
