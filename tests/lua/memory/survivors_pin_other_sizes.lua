-- A few blocks of each phase survive, and the next phase needs the space between them for blocks
-- that are small, larger than a page, or large enough for malloc.
local kept = {}
for _, phase in ipairs({
  {100, 100}, {9000, 20}, {60, 4000}, {200000, 20}, {300, 300}, {50000, 20}, {20, 50}, {3000, 20},
}) do
  local size, period = table.unpack(phase)
  local batch, pad = {}, ("p"):rep(size)
  for i = 1, 40000000 // (size + 64) do batch[i] = pad .. i end
  for i = 1, #batch, period do kept[#kept + 1] = batch[i] end
  batch = nil -- luacheck: ignore
  collectgarbage()
end
local bytes = 0
for _, text in ipairs(kept) do bytes = bytes + #text + text:byte(-1) + text:byte(1) end
print(#kept, bytes)
