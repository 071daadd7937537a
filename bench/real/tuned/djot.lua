-- djot.lua renders Fennel's manuals as HTML and as a printed tree.
local driver = require("driver")
local root, read, add = driver.root, driver.read, driver.add
local rounds = driver.rounds(7)

package.path = root .. "djot.lua/?.lua;" .. package.path
local djot = require("djot")
for _ = 1, rounds do
  for _, name in ipairs({"reference", "api", "tutorial", "changelog", "macros",
                         "from-clojure", "style", "setup"}) do
    local document = djot.parse(read("Fennel/" .. name .. ".md"))
    add(tostring(#djot.render_html(document)))
    add(tostring(#djot.render_ast_pretty(document)))
  end
end
driver.report()
