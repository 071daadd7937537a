-- A chunk is loaded for each request, and loops a little, as in a template engine or a sandbox.
local source = "local n = ... local s = 0 for i = 1, 1000 do s = s + (i * n) % 7 end return s"
local sum = 0
for i = 1, 15000 do sum = sum + load(source)(i) end
print(sum)
