-- rxi's json.lua encodes and decodes records made from a book's words.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(6)

local json = dofile(root .. "json.lua/json.lua")
local records = driver.records(2000)
for _ = 1, rounds do
  local text = json.encode(records)
  local copy = json.decode(text)
  -- The order of table keys depends on the hash seed.
  add(string.format("%d %d %s", #text, #copy, copy[#copy].address.street))
end
driver.report()
