-- Serpent prints nested tables, with sorted keys, in its three styles.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(7)

local serpent = dofile(root .. "serpent/src/serpent.lua")
local records = driver.records(500)
for _ = 1, rounds do
  add(serpent.block(records, {comment = false}))
  add(serpent.line(records, {comment = false}))
  local _, copy = assert(serpent.load(serpent.dump(records, {sortkeys = true})))
  add(copy[#copy].name)
end
driver.report()
