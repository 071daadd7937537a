-- A ray tracer with shadows and reflections. Nearly every operation makes a short-lived vector.
local Vector = {}
Vector.__index = Vector

local function vector(x, y, z) return setmetatable({x = x, y = y, z = z}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector:scale(k) return vector(self.x * k, self.y * k, self.z * k) end
function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
function Vector:unit() return self:scale(1 / math.sqrt(self:dot(self))) end

local Sphere = {}
Sphere.__index = Sphere

function Sphere.new(center, radius, color, shine)
  return setmetatable({center = center, radius = radius, color = color, shine = shine}, Sphere)
end

function Sphere:distance(origin, direction)
  local to_center = self.center - origin
  local along = to_center:dot(direction)
  local inside = self.radius * self.radius - to_center:dot(to_center) + along * along
  if inside >= 0 then return along - math.sqrt(inside) end
end

function Sphere:surface(point) return (point - self.center):unit(), self.color end

local Floor = {shine = 0.2, up = vector(0.0, 1.0, 0.0)}
Floor.__index = Floor

function Floor.new(height, light, dark)
  return setmetatable({height = height, light = light, dark = dark}, Floor)
end

function Floor:distance(origin, direction)
  if direction.y < 0 then return (self.height - origin.y) / direction.y end
end

function Floor:surface(point)
  local is_light = (math.floor(point.x) + math.floor(point.z)) % 2 == 0
  return self.up, is_light and self.light or self.dark
end

local SKY = vector(0.2, 0.3, 0.5)
local SUN = vector(-1.0, 2.0, -1.0):unit()
local scene = {Floor.new(-1.0, vector(0.9, 0.9, 0.9), vector(0.1, 0.1, 0.1))}
for i = 1, 6 do
  local center = vector(1.3 * i - 4.5, (i % 3) * 0.4 - 0.3, 5.0 + i % 2)
  scene[#scene + 1] = Sphere.new(center, 0.7, vector(i / 6, 0.5, 1 - i / 6), i / 10)
end

local function nearest(origin, direction)
  local best, best_distance = nil, math.huge
  for _, shape in ipairs(scene) do
    local distance = shape:distance(origin, direction)
    if distance and distance > 1e-6 and distance < best_distance then
      best, best_distance = shape, distance
    end
  end
  return best, best_distance
end

local function trace(origin, direction, bounces)
  local shape, distance = nearest(origin, direction)
  if not shape then return SKY end
  local point = origin + direction:scale(distance)
  local normal, color = shape:surface(point)
  local light = nearest(point, SUN) and 0.0 or math.max(normal:dot(SUN), 0.0)
  color = color:scale(0.1 + 0.9 * light)
  if bounces == 0 then return color end
  local reflected = direction - normal:scale(2 * direction:dot(normal))
  return color:scale(1 - shape.shine) + trace(point, reflected, bounces - 1):scale(shape.shine)
end

local size = tonumber(arg[1]) or 380
local eye, total = vector(0.0, 0.5, 0.0), vector(0.0, 0.0, 0.0)
for y = 1, size do
  for x = 1, size do
    total = total + trace(eye, vector(x / size - 0.5, 0.4 - y / size, 0.8):unit(), 3)
  end
end
print(string.format("%.3f %.3f %.3f", total.x, total.y, total.z))
