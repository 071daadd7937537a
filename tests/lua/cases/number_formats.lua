-- Numbers to text and back, with the formats that skip the C library and their near misses.
local integers = {0, 1, -1, 42, -42, 255, 1 << 40, math.maxinteger, math.mininteger}
local floats = {0.0, -0.0, 0.5, 1.5, 2.5, -0.05, 1 / 3, 100.0, 1e-5, 0.0001, 123456789012345.0,
  99999999999999.5, 1e14, 1e15, 1e100, 1.7976931348623157e308, 5e-324, 2^53, math.huge, -math.huge}
local function show(formats, values)
  for format in formats:gmatch("[^|]+") do
    local texts = {}
    for n, value in ipairs(values) do texts[n] = format:format(value) end
    print(format, table.concat(texts, "|"))
  end
end
show("%d|%i|%5d|%05d|%-5d|%+d|% d|%.3d|%0-4d|%99d|%x|%08x|%#x|%X|%o|%q", integers)
show("%g|%.0g|%.14g|%.17g|%12g|%012g|%#g|%f|%.f|%.0f|%.1f|%08.2f|%-8.2f|%+.2f|%99.99f|%e|%a|%q", floats)
for text in ("1.5|-0.0|1e3|1E-3|.5|5.|+1.5| 2.5 |1e|1e+|0x1p4|1e400|1e-400|4e-320|inf|nan|1.5x|-|1..2"):gmatch("[^|]+") do
  print(text, tonumber(text))
end

local x, length, exact = 0.1, 0, 0
for n = 1, 60000 do
  x = x * 1.37 % 1e9 + 1 / n
  local value = x * 10.0 ^ (n % 41 - 25)
  local text = n .. "," .. value .. "," .. ("%.3f"):format(value)
  length = (length * 31 + #text + text:byte(-1) + text:byte(#text // 2)) % 1000003
  exact = exact + (tonumber(("%.17g"):format(value)) == value and 1 or 0)
end
print(length, exact)
