-- What the drivers of real programs share.
local driver = {
  root = assert(os.getenv("BENCH_CHECKOUTS"), "name the programs' folder with --checkouts") .. "/",
}
local sum, seed = 0, 1

function driver.rounds(default) return tonumber(arg and arg[1]) or default end

function driver.read(path)
  local file = assert(io.open(driver.root .. path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

-- From 1 to `limit`, and the same in every Lua.
function driver.random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

-- Nested tables, such as a web service has, made from a book's words.
function driver.records(count)
  local words, records, random = {}, {}, driver.random
  for word in driver.read("LibDeflate/tests/data/3rdparty/alice29.txt"):gmatch("[%w%p]+") do
    words[#words + 1] = word
  end
  local function phrase(length)
    local first = random(#words - length)
    return table.concat(words, " ", first, first + length - 1)
  end
  for id = 1, count do
    records[id] = {
      id = id, name = phrase(2), active = random(3) > 1, score = random(1000) + 0.25,
      address = {number = random(200), street = phrase(3)}, note = phrase(5 + random(15)),
      tags = {phrase(1), phrase(1), phrase(1)},
    }
  end
  return records
end

-- Samples long texts, so that the checksum takes no time.
function driver.add(text)
  sum = (sum * 31 + #text) % 1000000007
  for i = 1, #text, math.floor(#text / 64) + 1 do sum = (sum * 31 + text:byte(i)) % 1000000007 end
end

function driver.report() print(string.format("%d", sum)) end

return driver
