-- Jumper finds paths across a map with three of its algorithms.
local driver = require("driver")
local root, add, random = driver.root, driver.add, driver.random
local rounds = driver.rounds(8)

package.path = root .. "Jumper/?.lua;" .. package.path
local Grid, Pathfinder = require("jumper.grid"), require("jumper.pathfinder")
local size, map = 100, {}
for y = 1, size do
  map[y] = {}
  for x = 1, size do map[y][x] = x > 1 and x < size and random(4) == 1 and 1 or 0 end
end
local grid = Grid(map)
for _ = 1, rounds do
  for _, algorithm in ipairs({"ASTAR", "DIJKSTRA", "JPS"}) do
    local path = Pathfinder(grid, algorithm, 0):getPath(1, random(size), size, random(size))
    add(string.format("%.3f", path:getLength()))
  end
end
driver.report()
