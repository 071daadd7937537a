-- What the drivers of real programs share.
local driver = {
  root = assert(os.getenv("BENCH_CHECKOUTS"), "name the programs' folder with --checkouts") .. "/",
}
local sum = 0

function driver.rounds(default) return tonumber(arg and arg[1]) or default end

function driver.read(path)
  local file = assert(io.open(driver.root .. path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

-- Samples long texts, so that the checksum takes no time.
function driver.add(text)
  sum = (sum * 31 + #text) % 1000000007
  for i = 1, #text, math.floor(#text / 64) + 1 do sum = (sum * 31 + text:byte(i)) % 1000000007 end
end

function driver.report() print(string.format("%d", sum)) end

return driver
