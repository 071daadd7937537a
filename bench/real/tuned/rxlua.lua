-- RxLua pushes events through chains of observables.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(60)

local rx = dofile(root .. "RxLua/rx.lua")
for round = 1, rounds do
  local events, total = rx.Subject.create(), 0
  local function count(x, y) total = (total + x + (y or 0)) % 65521 end
  local small, large = events:partition(function(x) return x % 10 < 5 end)
  small:map(function(x) return x * round % 7 end):distinctUntilChanged()
    :scan(function(sum, x) return sum + x end, 0):subscribe(count)
  large:skip(10):buffer(2):subscribe(count)
  small:combineLatest(large, function(x, y) return x + y end):subscribe(count)
  events:filter(function(x) return x % 16 == 0 end)
    :flatMap(function(x) return rx.Observable.of(x, x + 1) end):sum():subscribe(count)
  rx.Observable.fromRange(3000):subscribe(function(x) events:onNext(x) end)
  events:onCompleted()
  add(string.format("%d", total))
end
driver.report()
