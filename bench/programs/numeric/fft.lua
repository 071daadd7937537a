-- A radix-2 fast Fourier transform and its inverse, in place.
local function reverse_bits(re, im, n)
  local j = 1
  for i = 1, n - 1 do
    if i < j then
      re[i], re[j] = re[j], re[i]
      im[i], im[j] = im[j], im[i]
    end
    local bit = math.floor(n / 2)
    while bit < j do
      j = j - bit
      bit = math.floor(bit / 2)
    end
    j = j + bit
  end
end

local function transform(re, im, n, direction)
  reverse_bits(re, im, n)
  local half = 1
  while half < n do
    local angle = direction * math.pi / half
    local step_re, step_im = math.cos(angle), math.sin(angle)
    for start = 1, n, 2 * half do
      local w_re, w_im = 1.0, 0.0
      for i = start, start + half - 1 do
        local j = i + half
        local t_re = w_re * re[j] - w_im * im[j]
        local t_im = w_re * im[j] + w_im * re[j]
        re[j], im[j] = re[i] - t_re, im[i] - t_im
        re[i], im[i] = re[i] + t_re, im[i] + t_im
        w_re, w_im = w_re * step_re - w_im * step_im, w_re * step_im + w_im * step_re
      end
    end
    half = half * 2
  end
end

local n = 4096
local re, im = {}, {}
for i = 1, n do re[i], im[i] = math.sin(i / 7) + (i % 13) / 13, 0.0 end

local peak = 0.0
for _ = 1, tonumber(arg[1]) or 350 do
  transform(re, im, n, -1)
  for i = 2, n do peak = math.max(peak, re[i] * re[i] + im[i] * im[i]) end
  transform(re, im, n, 1)
  for i = 1, n do re[i], im[i] = re[i] / n, im[i] / n end
end
print(string.format("%.3f %.6f", math.sqrt(peak), re[100]))
