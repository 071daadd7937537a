-- Lustache renders a page of records from Mustache templates.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(20)

package.path = root .. "lustache/src/?.lua;" .. package.path
local lustache = require("lustache")
local page = [[
<h1>{{title}}</h1>
{{#records}}<div id="r{{id}}" class="{{#active}}on{{/active}}{{^active}}off{{/active}}">
  <h2>{{name}} in {{title}}</h2>{{>address}}<p>{{note}}</p>
  <ul>{{#tags}}<li>{{.}}</li>{{/tags}}</ul>
</div>{{/records}}]]
local partials = {address = "<address>{{address.number}} {{address.street}}</address>"}
local records = driver.records(1000)
for round = 1, rounds do
  add(lustache:render(page, {title = "Q&A <" .. round .. ">", records = records}, partials))
end
driver.report()
