-- Thousands of long patterns, each used often enough to be compiled.
local patterns, sum = {}, 0
for i = 1, 3000 do patterns[i] = ("%a"):rep(54) .. i end
for _, pattern in ipairs(patterns) do
  for _ = 1, 100 do sum = sum + (("ab1"):find(pattern) or 1) end
end
print(sum)
