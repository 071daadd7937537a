-- The product of two dense matrices, held as tables of rows.
local function matrix(n, scale)
  local rows = {}
  for i = 1, n do
    local row = {}
    for j = 1, n do row[j] = scale * (i - j) * (i + j - 2) / (n * n) end
    rows[i] = row
  end
  return rows
end

local function multiply(a, b)
  local product = {}
  for i = 1, #a do
    local left, row = a[i], {}
    for j = 1, #b[1] do
      local sum = 0.0
      for k = 1, #b do sum = sum + left[k] * b[k][j] end
      row[j] = sum
    end
    product[i] = row
  end
  return product
end

local n = tonumber(arg[1]) or 250
for scale = 1, 6 do
  local product = multiply(matrix(n, scale), matrix(n, 0.5))
  local trace = 0.0
  for i = 1, n do trace = trace + product[i][i] end
  print(string.format("%.6f", trace))
end
