-- Draws a 32 by 32 tile of the Mandelbrot set, as a PGM image. The path's length is the zoom.
-- luacheck: globals lighty
local function escape_time(cx, cy)
  local x, y = 0.0, 0.0
  for step = 0, 63 do
    x, y = x * x - y * y + cx, 2 * x * y + cy
    if x * x + y * y > 4 then
      return step
    end
  end
  return 64
end

local request = lighty.r
local pitch = 2 / #request.req_attr["uri.path"] / 32
local rows = {"P5 32 32 64\n"}
for row = 1, 32 do
  local pixels = {}
  for column = 1, 32 do
    pixels[column] = escape_time(-0.8 + column * pitch, 0.15 + row * pitch)
  end
  rows[row + 1] = string.char(table.unpack(pixels))
end
request.resp_header["Content-Type"] = "image/x-portable-graymap"
request.resp_body.set(rows)
return 200
