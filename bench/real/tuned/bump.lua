-- bump.lua moves boxes that slide along and bounce off each other, and casts rays among them.
local driver = require("driver")
local root, add, random = driver.root, driver.add, driver.random
local rounds = driver.rounds(200)

local world = dofile(root .. "bump.lua/bump.lua").newWorld(64)
local boxes = {}
for n = 1, 300 do
  boxes[n] = {dx = random(9) - 5.25, dy = random(9) - 4.75, response = n % 2 == 0 and "slide"}
  world:add(boxes[n], n % 20 * 37.1, math.floor(n / 20) * 41.3, 10 + n / 29, 25 - n / 31)
end
local function responseOf(box) return box.response or "bounce" end
for round = 1, rounds do
  local hits = 0
  for _, box in ipairs(boxes) do
    local x, y = world:getRect(box)
    local _, _, _, count = world:move(box, x + box.dx, y + box.dy, responseOf)
    if count > 0 then box.dx, box.dy = -box.dy, box.dx end
    hits = hits + count
  end
  local _, crossed = world:querySegment(0, round, 700, 600 - round)
  add(string.format("%d %d", hits, crossed))
end
driver.report()
