-- What processors do differently: the sign of a new NaN, conversions out of range, and products
-- that could be fused with a sum. Constants are folded by a daemon, which may run on another one.
local function bits(x) return math.type(x) == "float" and string.pack(">d", x) or tostring(x) end
local function show(...)
  for index = 1, select("#", ...) do
    io.write((bits((select(index, ...))):gsub(".", function(c) return ("%02x"):format(c:byte()) end)), " ")
  end
  print()
end

local function constants()
  local huge, zero, third = 1e308 * 10, 0.0, 1 / 3
  return huge - huge, zero / zero, zero * huge, -(huge / huge), math.sqrt(zero - 1), third * 3 - 1,
         huge % 2, 2 // zero, math.abs(huge - huge)
end

local function arithmetic(x, y)
  return x - y, x / y, x * y, -(x * y), x * y - 1, 1 - x * y, x * y + 0.1, math.abs(x - y), x % y,
         x // y, math.sqrt(x), x < y, x <= y, x == y
end

local function conversions(x)
  return math.tointeger(x), math.floor(x), math.ceil(x), x == 1 << 63, x < math.maxinteger,
         (pcall(function() return x | 0 end))
end

local values = {0.0, -0.0, 1 / 3, 3.0, 1 + 2 ^ -30, 1 - 2 ^ -30, -2.5, 5e-324, 2 ^ 63, -2 ^ 63,
                2 ^ 63 - 1024, -2 ^ 64, math.huge, -math.huge}
for turn = 1, 40 do
  local use = turn == 40 and show or function() end
  use(constants())
  for _, x in ipairs(values) do
    use(conversions(x))
    use(conversions(x - x))
    use(arithmetic(x - x, 1.5))
    for _, y in ipairs(values) do use(arithmetic(x, y)) end
  end
end
