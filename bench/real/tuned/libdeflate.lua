-- LibDeflate compresses and expands text, HTML and C.
local driver = require("driver")
local root, read, add = driver.root, driver.read, driver.add
local rounds = driver.rounds(3)

local deflate = assert(loadfile(root .. "LibDeflate/LibDeflate.lua"))("LibDeflate")
for _ = 1, rounds do
  for level, name in ipairs({"alice29.txt", "html", "fields.c", "cp.html", "asyoulik.txt"}) do
    local text = read("LibDeflate/tests/data/3rdparty/" .. name)
    local packed = deflate:CompressZlib(text, {level = level})
    assert(deflate:DecompressZlib(packed) == text)
    add(deflate:EncodeForPrint(packed))
  end
end
driver.report()
