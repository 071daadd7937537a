-- luaqrcode encodes sentences as QR codes.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(60)

local qrcode = dofile(root .. "luaqrcode/qrencode.lua").qrcode
for _, record in ipairs(driver.records(rounds)) do
  local _, matrix = assert(qrcode(record.note))
  for _, column in ipairs(matrix) do add(table.concat(column)) end
end
driver.report()
