-- Teal type-checks its own compiler, and generates Lua for each module.
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(1)

package.path = root .. "tl/?.lua;" .. root .. "tl/?/init.lua;" .. package.path
local tl = require("teal.api.v2")
for _ = 1, rounds do
  local env = assert(tl.new_env({defaults = {gen_target = "5.4", gen_compat = "off"}}))
  local result = assert(tl.check_file(root .. "tl/teal/api/v2.tl", env))
  assert(#result.syntax_errors == 0 and #result.type_errors == 0)
  for _, name in ipairs(env.loaded_order) do
    local module = env.loaded[name]
    assert(#module.type_errors == 0, name)
    if module.ast and not name:find("%.d%.tl$") then add(assert(tl.generate(module.ast, "5.4"))) end
  end
end
driver.report()
