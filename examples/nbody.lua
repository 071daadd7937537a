-- The Sun and the four giant planets under gravity. Prints the energy before and after.
-- Usage: nbody.lua [STEPS]
local sqrt = math.sqrt

local SUN_MASS = 4 * math.pi * math.pi
local DAYS_PER_YEAR = 365.24

-- A planet on a circular, slightly tilted orbit. Units: AU, years, solar masses.
local function planet(mass, radius, angle, tilt)
  local speed = sqrt(SUN_MASS / radius)
  local cos, sin = math.cos(angle), math.sin(angle)
  return {
    x = radius * cos, y = radius * sin, z = 0.0,
    vx = -speed * sin, vy = speed * cos, vz = speed * tilt,
    mass = mass * SUN_MASS,
  }
end

local function solar_system()
  local sun = {x = 0.0, y = 0.0, z = 0.0, vx = 0.0, vy = 0.0, vz = 0.0, mass = SUN_MASS}
  local bodies = {
    sun,
    planet(9.55e-4, 5.20, 0.6, 0.023),
    planet(2.86e-4, 9.58, 0.9, 0.043),
    planet(4.37e-5, 19.2, 5.5, 0.013),
    planet(5.15e-5, 30.1, 5.3, 0.031),
  }
  -- The Sun recoils, so that the system as a whole stays in place.
  for i = 2, #bodies do
    local body = bodies[i]
    sun.vx = sun.vx - body.vx * body.mass / SUN_MASS
    sun.vy = sun.vy - body.vy * body.mass / SUN_MASS
    sun.vz = sun.vz - body.vz * body.mass / SUN_MASS
  end
  return bodies
end

local function advance(bodies, dt)
  local count = #bodies
  for i = 1, count do
    local a = bodies[i]
    for j = i + 1, count do
      local b = bodies[j]
      local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
      local squared = dx * dx + dy * dy + dz * dz
      local pull = dt / (squared * sqrt(squared))
      local on_a, on_b = b.mass * pull, a.mass * pull
      a.vx, a.vy, a.vz = a.vx - dx * on_a, a.vy - dy * on_a, a.vz - dz * on_a
      b.vx, b.vy, b.vz = b.vx + dx * on_b, b.vy + dy * on_b, b.vz + dz * on_b
    end
    a.x, a.y, a.z = a.x + a.vx * dt, a.y + a.vy * dt, a.z + a.vz * dt
  end
end

local function energy(bodies)
  local total = 0.0
  for i, a in ipairs(bodies) do
    total = total + 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz)
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
      total = total - a.mass * b.mass / sqrt(dx * dx + dy * dy + dz * dz)
    end
  end
  return total
end

local steps = tonumber(arg[1]) or 900000
local bodies = solar_system()
print(string.format("energy at the start: %.9f", energy(bodies)))
for _ = 1, steps do
  advance(bodies, 1 / DAYS_PER_YEAR)
end
print(string.format("energy after %d days: %.9f", steps, energy(bodies)))
