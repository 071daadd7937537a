-- Compiles expression trees to closures, and runs them through lazy map, filter and fold.
local builders = {
  ["+"] = function(a, b) return function(x) return a(x) + b(x) end end,
  ["*"] = function(a, b) return function(x) return a(x) * b(x) end end,
  ["%"] = function(a, b) return function(x) return a(x) % b(x) end end,
  max = function(a, b) return function(x) return math.max(a(x), b(x)) end end,
}

local function compile(tree)
  if tree == "x" then return function(x) return x end end
  if type(tree) == "number" then return function() return tree end end
  return builders[tree[1]](compile(tree[2]), compile(tree[3]))
end

local function range(limit)
  local i = 0
  return function()
    i = i + 1
    if i <= limit then return i end
  end
end

local function map(source, transform)
  return function()
    local value = source()
    return value and transform(value)
  end
end

local function filter(source, keep)
  return function()
    for value in source do
      if keep(value) then return value end
    end
  end
end

local function fold(source, result, combine)
  for value in source do result = combine(result, value) end
  return result
end

local total = 0
for round = 1, tonumber(arg[1]) or 40000 do
  local formula = compile {"%", {"+", {"*", "x", "x"}, {"max", {"*", "x", 40}, round}}, 1009}
  local values = filter(map(range(100), formula), function(n) return n % 3 ~= round % 3 end)
  total = fold(values, total, function(sum, n) return (sum + n) % 1000003 end)
end
print(total)
