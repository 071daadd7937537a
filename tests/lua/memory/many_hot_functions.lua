-- More code gets hot than there is memory for, so functions are made cold again, some of them while
-- they are inlined in one that runs, or wait in a coroutine.
local body = ("x = (x * 3 + i) % 1001 if x > 500 then x = x - 1 end "):rep(4)
local unused = ("if i < 0 then x = x + 1 end "):rep(700)
local function twice(n) return n * 2 end
local waiting = coroutine.wrap(function()
  local sum = 0
  while true do
    for i = 1, 3000 do sum = (sum + twice(i)) % 1001 end
    coroutine.yield(sum)
  end
end)
local functions, x = {}, 0
for n = 1, 50 do
  functions[n] = load([[
    local x, count = ...
    for i = 1, count do ]] .. body .. " if i < 0 then " .. unused .. [[ end end
    return x]])
end
for _ = 1, 2 do
  for _, f in ipairs(functions) do
    for i = 1, 3000 do x = (x + twice(i)) % 1001 end
    x = twice(f(x, 250000)) + waiting()
  end
end
print(x)
