-- Floor division and modulo by integers that code assumes, at the ends of the range of each.
local min, max = math.mininteger, math.maxinteger
local source = [[
  local d, edges = ...
  local function divmod(a) return a // d, a % d end
  local sum = 0
  for i = 1, 6000 do
    local edge = edges[i % #edges + 1]
    local q, r = divmod(i % 2 == 0 and edge + i // 100 or edge // d * d - i % 3)
    sum = sum * 31 + q * 7 + r
  end
  return sum]]

for _, d in ipairs{1, 2, 3, 7, 1024, 1000000007, (1 << 32) + 1, 1 << 62, (1 << 62) + 1, max, -7} do
  print(d, load(source)(d, {0, -30, d, -d, min, max - 60, 0x5555555555555555}))
end
