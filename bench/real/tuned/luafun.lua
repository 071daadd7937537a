-- luafun pipelines: map, filter, zip, chain, take and reductions.
-- luacheck: globals table.maxn
local driver = require("driver")
local root, read, add = driver.root, driver.read, driver.add
local rounds = driver.rounds(30)

table.maxn = table.maxn or function(t) return #t end -- luafun still calls it.
local fun = dofile(root .. "luafun/fun.lua")
local words = {}
for word in read("LibDeflate/tests/data/3rdparty/alice29.txt"):gmatch("%a+") do
  words[#words + 1] = word
end
for round = 1, rounds do
  local a = fun.range(30000):map(function(x) return x * x % 1009 end)
    :filter(function(x) return x % 3 == 0 end):sum()
  local b = fun.zip(fun.range(20000), fun.cycle({1, 2, 3, round}))
    :map(function(x, y) return x * y end):reduce(fun.op.add, 0)
  local c = fun.iter(words):filter(function(w) return #w > 4 end):map(string.upper)
    :enumerate():foldl(function(acc, i, w) return (acc + i * #w) % 65521 end, 0)
  local d = fun.chain(fun.range(5000),
    fun.tabulate(function(i) return i % 7 end):take(5000))
    :drop_while(function(x) return x < 100 end):totable()
  add(string.format("%d %d %d %d", a, b, c, #d))
end
driver.report()
