-- A* over a map of terrain classes with inheritance, with a binary heap as the open set.
local function class(parent)
  local methods = setmetatable({}, {__index = parent})
  methods.__index = methods
  function methods.new(...)
    local object = setmetatable({}, methods)
    object:init(...)
    return object
  end
  return methods
end

local Heap = class()

function Heap:init() self.items, self.size = {}, 0 end

function Heap:push(value, priority)
  self.size = self.size + 1
  local items, hole = self.items, self.size
  while hole > 1 do
    local parent = math.floor(hole / 2)
    if items[parent].priority <= priority then break end
    items[hole], hole = items[parent], parent
  end
  items[hole] = {value = value, priority = priority}
end

function Heap:pop()
  local items = self.items
  local top, last = items[1], items[self.size]
  items[self.size], self.size = nil, self.size - 1
  local hole, child = 1, 2
  while child <= self.size do
    if child < self.size and items[child + 1].priority < items[child].priority then
      child = child + 1
    end
    if last.priority <= items[child].priority then break end
    items[hole], hole, child = items[child], child, 2 * child
  end
  if self.size > 0 then items[hole] = last end
  return top.value
end

local Tile = class()
function Tile:init(x, y, height) self.x, self.y, self.height, self.neighbours = x, y, height, {} end
function Tile:distance(other) return math.abs(self.x - other.x) + math.abs(self.y - other.y) end
function Tile.cost_from() return 1 end

local Road = class(Tile)

local Hill = class(Tile)
function Hill:cost_from(other) return 2 + math.max(self.height - other.height, 0) end

local Swamp = class(Hill)
function Swamp:cost_from(other) return 3 * Hill.cost_from(self, other) end

local function connect(a, b)
  table.insert(a.neighbours, b)
  table.insert(b.neighbours, a)
end

local function make_map(side)
  local kinds, tiles, noise = {Road, Hill, Hill, Swamp}, {}, 7
  for y = 1, side do
    for x = 1, side do
      noise = noise * 16807 % 2147483647
      local tile = kinds[noise % 4 + 1].new(x, y, noise % 7)
      if x > 1 then connect(tile, tiles[#tiles]) end
      if y > 1 then connect(tile, tiles[#tiles + 1 - side]) end
      tiles[#tiles + 1] = tile
    end
  end
  return tiles
end

local function cheapest_path(start, goal)
  local open, cost, closed = Heap.new(), {[start] = 0}, {}
  open:push(start, 0)
  while true do
    local tile = open:pop()
    if tile == goal then return cost[tile] end
    if not closed[tile] then
      closed[tile] = true
      for _, neighbour in ipairs(tile.neighbours) do
        local total = cost[tile] + neighbour:cost_from(tile)
        if total < (cost[neighbour] or math.huge) then
          cost[neighbour] = total
          open:push(neighbour, total + neighbour:distance(goal))
        end
      end
    end
  end
end

local tiles, total = make_map(100), 0
for trip = 1, tonumber(arg[1]) or 250 do
  total = total + cheapest_path(tiles[trip * 7919 % #tiles + 1], tiles[trip * 4051 % #tiles + 1])
end
print(total)
