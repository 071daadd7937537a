-- Whole powers and remainders are libm's to the bit, on both sides of where they are exact.
local edges = {0.0, -0.0, 0.5, 1.0, -1.0, 2.0, 3.0, -3.0, 7.0, 10.0, 33.0, 34.0, 52.0, 53.0, 64.0,
               94906265.0, 94906267.0, 2^53 - 1, 2^53, 2^63, 1e300, math.huge, -math.huge}
local function digest(sum, number)
  local bits = number ~= number and 1 or string.unpack("i8", string.pack("d", number))
  return sum * 31 + bits
end
for _ = 1, 4 do
  local sum = 0
  for base = 1.0, 600.0 do
    for exponent = 0.0, 60.0 do
      local power = base ^ exponent
      sum = digest(digest(sum, power), power % (base + exponent))
    end
  end
  for _, x in ipairs(edges) do
    for _, y in ipairs(edges) do sum = digest(digest(sum, x ^ y), x % y) end
  end
  print(sum)
end
