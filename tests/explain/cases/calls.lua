local first = load("return function(x) if x < 0 then " .. ("x = -x "):rep(999) .. "end return x end", "@" .. arg[0])()
local function double(x) return x * 2 end
local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end

local sum = 0
for i = 1, 100 * tonumber(arg[1]) do
  sum = sum + first(i, 1, 2)
  sum = sum + double(i)
  sum = sum + depth(5)
end
