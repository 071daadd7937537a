-- Fennel's bootstrap compiler compiles Fennel's source.
local driver = require("driver")
local root, read, add = driver.root, driver.read, driver.add
local rounds = driver.rounds(3)

local fennel = dofile(root .. "Fennel/bootstrap/fennel.lua")
fennel.path = root .. "Fennel/src/?.fnl"
for _ = 1, rounds do
  for _, name in ipairs({"fennel/parser", "fennel/specials", "fennel/utils", "fennel/compiler",
                         "fennel/friend", "fennel/view"}) do
    local lua = fennel.compileString(read("Fennel/src/" .. name .. ".fnl"),
      {["compiler-env"] = _G, allowedGlobals = false, useMetadata = false, filename = name})
    -- The order of table keys depends on the hash seed.
    add(tostring(select(2, lua:gsub("\n", ""))))
  end
end
driver.report()
