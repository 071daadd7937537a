-- What malloc holds idle from before the state had a heap must not stay beside the heap.
local texts = {}
for i = 1, 200 do texts[i] = ("x"):rep(500000 + i) end
for i = 1, 199 do texts[i] = nil end
collectgarbage()
local rows = {}
for i = 1, 1000 do
  local row = {}
  for j = 1, 1000 do row[j] = { j } end
  rows[i] = row
end
print(#rows, #texts[200])
