-- Renders a table of 50 rows. Most of its time is in the string library.
-- luacheck: globals lighty
local entities = {["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;"}

local request = lighty.r
local path = request.req_attr["uri.path"]
local rows = {"<table>"}
for i = 1, 50 do
  local item = {name = path .. " <" .. i .. ">", price = i * 1.25}
  rows[#rows + 1] = ("<tr><td>%s<td>%.2f"):format(item.name:gsub("[<>&]", entities), item.price)
end
rows[#rows + 1] = "</table>\n"
request.resp_header["Content-Type"] = "text/html"
request.resp_body.set({table.concat(rows, "\n")})
return 200
