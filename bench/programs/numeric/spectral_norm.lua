-- The spectral norm of an infinite matrix, by the power method: a small function in nested loops.
local function entry(row, column)
  local diagonal = row + column - 2
  return 1 / (diagonal * (diagonal + 1) / 2 + row)
end

local function multiply(vector, result, n)
  for row = 1, n do
    local sum = 0.0
    for column = 1, n do sum = sum + entry(row, column) * vector[column] end
    result[row] = sum
  end
end

local function multiply_transposed(vector, result, n)
  for column = 1, n do
    local sum = 0.0
    for row = 1, n do sum = sum + entry(row, column) * vector[row] end
    result[column] = sum
  end
end

local n = tonumber(arg[1]) or 900
local u, v, scratch = {}, {}, {}
for i = 1, n do u[i] = 1.0 end
for _ = 1, 10 do
  multiply(u, scratch, n)
  multiply_transposed(scratch, v, n)
  multiply(v, scratch, n)
  multiply_transposed(scratch, u, n)
end

local uv, vv = 0.0, 0.0
for i = 1, n do
  uv = uv + u[i] * v[i]
  vv = vv + v[i] * v[i]
end
print(string.format("%.9f", math.sqrt(uv / vv)))
