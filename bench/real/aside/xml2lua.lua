-- xml2lua writes records as XML, and parses that into a tree.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(5)

package.path = root .. "xml2lua/?.lua;" .. package.path
local xml2lua, tree = require("xml2lua"), require("xmlhandler.tree")
local records = driver.records(600)
for _, record in ipairs(records) do record.note = record.note:gsub("[<&]", "") end
for _ = 1, rounds do
  local text = xml2lua.toXml({records = {record = records}})
  local handler = tree:new()
  xml2lua.parser(handler):parse(text)
  -- The order of table keys depends on the hash seed.
  add(string.format("%d %s", #text, handler.root.records.record[#records].name))
end
driver.report()
