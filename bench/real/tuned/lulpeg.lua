-- LuLPeg parses Lua source with the Lua grammar of its tests.
-- luacheck: globals arg print
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(1)

package.loaded.lulpeg = dofile(root .. "LuLPeg/lulpeg.lua")
local grammar, realPrint = assert(loadfile(root .. "LuLPeg/tests/luagrammar.lua")), print
for _ = 1, rounds do
  for _, name in ipairs({"LuLPeg/lulpeg.lua", "bump.lua/bump.lua", "luafun/fun.lua",
                         "serpent/src/serpent.lua"}) do
    arg = {"lulpeg", root .. name}
    print = function(_, position) add(string.format("%d", position)) end
    grammar()
  end
end
print = realPrint
driver.report()
