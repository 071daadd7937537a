-- A host makes a state for each request, and calls into it a thousand times.
local function update(entity, step)
  local sum = 0
  for i = 1, 20 do sum = sum + entity * i % 7 * step end
  return sum
end
local total = 0
for entity = 0, 999 do total = total + update(entity, 0.5) end
return total
