-- A hot `..` and a hot one-byte `sub` meet every other kind of operand.
local long = ("x"):rep(50)
local wrapped = setmetatable({}, {__concat = function() return "handled" end})
local function join(a, b, c) return a .. b .. c end
local function byte(text, first, last) return text:sub(first, last) end
local total = 0
for n = 1, 200000 do
  total = total + #join("a", n, byte(long, n % 50 + 1, n % 50 + 1))
  if n % 50000 == 0 then collectgarbage() end
end
print(total)
local values = {"", "b", long, 0, math.mininteger, 1.0, -0.0, 1e100, 0 / 0 ~= 0 / 0 and 2.5, wrapped, true}
for _, a in ipairs(values) do
  for _, b in ipairs(values) do print(pcall(join, a, b, "")) end
end
print(("%p"):format(join("", long, "")) == ("%p"):format(long), pcall(join, "a", "b", nil))
for first = -4, 4 do print(byte("a\0\255", first, first), byte("abc", first, first + 1)) end
