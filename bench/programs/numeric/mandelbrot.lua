-- Escape times over the Mandelbrot set: float arithmetic in a loop with an unpredictable exit.
local LIMIT = 100

local function escape_time(cr, ci)
  local zr, zi = 0.0, 0.0
  for step = 1, LIMIT do
    local rr, ii = zr * zr, zi * zi
    if rr + ii > 4.0 then return step end
    zr, zi = rr - ii + cr, 2.0 * zr * zi + ci
  end
  return 0
end

local size = tonumber(arg[1]) or 1200
local inside, steps = 0, 0
for y = 0, size - 1 do
  for x = 0, size - 1 do
    local time = escape_time(2 * x / size - 1.5, 2 * y / size - 1)
    if time == 0 then inside = inside + 1 else steps = steps + time end
  end
end
print(inside, steps)
