-- dkjson decodes and encodes the lists of countries, regions and currencies in Debian's iso-codes.
local json = require "dkjson"

local function read(standard)
  local file = assert(io.open("/usr/share/iso-codes/json/iso_" .. standard .. ".json"))
  local text = file:read("*a")
  file:close()
  return text
end

local KEY_ORDER = {
  "alpha_2", "alpha_3", "code", "common_name", "flag", "name", "numeric", "official_name", "parent",
  "type",
}

for _ = 1, tonumber(arg[1]) or 15 do
  for _, standard in ipairs {"3166-1", "3166-2", "4217"} do
    local records = assert(json.decode(read(standard)))[standard]
    local encoded = json.encode(records, {indent = true, keyorder = KEY_ORDER})
    local checksum = 0
    for i = 1, #encoded, 16 do checksum = (checksum * 31 + encoded:byte(i)) % 1000003 end
    print(standard, #records, #encoded, checksum)
  end
end
