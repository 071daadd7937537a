local text = string.rep("a", 20000)
local found = 0
for i = 1, tonumber(arg[1]) do
  found = found + i % 2
  found = found + #text:upper()
end
