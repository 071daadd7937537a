-- A large array grows without a second copy.
local list = {}
for i = 1, 5000000 do list[i] = i end
print(#list)
