-- A constructor's tables get their usual keys in advance. Integer keys must still land where Lua
-- puts them, which `pairs` and `#` show.
local function empty() return {} end
local function small() return {id = 1} end
local function open(...) return {...} end
local names = {"a", "b", "c", "d", "e", "f"}

for _, new in ipairs({empty, small, open}) do
  local sum = 0
  for n = 1, 60000 do
    local record = new()
    record.a, record.b, record.c, record.d, record.e = n, 2, 3, 4, 5
    sum = sum + record.a + record.e
    if n > 59000 then
      record = new()
      local fields = n % 7
      for field = 1, fields do record[names[field]] = field end
      local borders = {}
      for step, key in ipairs({4, 2, 1, 8, 3, 7, 5}) do
        record[key] = step
        borders[step] = #record
      end
      local count = 0
      for _ in pairs(record) do count = count + 1 end
      if n % 100 < 7 then print(fields, count, table.concat(borders, " "), record.f) end
    end
  end
  local order = {}
  for _ = 1, 300 do
    local record = new()
    record.id = nil
    record[30], record[10], record[20] = 1, 2, 3
    order = {}
    for key in pairs(record) do order[#order + 1] = key end
  end
  print(sum, new == small or table.concat(order, " "), next(new()) == nil)
end

-- A key that only the tables kept alive goes away.
local function fill(key)
  local record = {}
  record[key] = true
  return record
end
for generation = 1, 4 do
  local found = 0
  for _ = 1, 30000 do found = found + (fill("key" .. generation)["key" .. generation] and 1 or 0) end
  collectgarbage()
  collectgarbage()
  print(found, next(fill("other")))
end
