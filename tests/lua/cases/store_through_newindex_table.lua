-- A store that reaches an assumed field through a __newindex table invalidates the code.
local settings = {scale = 2}
local proxy = setmetatable({}, {__newindex = settings})
local function scaled(n) return n * settings.scale end
local sum = 0
for i = 1, 600000 do
  if i == 500000 then proxy.scale = 3 end
  sum = sum + scaled(i)
end
print(sum)
