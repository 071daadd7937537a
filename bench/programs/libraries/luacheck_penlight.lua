-- luacheck parses and analyses Penlight's source.
-- Debian installs luacheck for Lua 5.1 alone, though it runs on every version.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
local luacheck = require "luacheck"

local MODULES = {
  "lexer", "class", "pretty", "List", "Date", "array2d", "config", "data", "dir", "func", "lapp",
  "path", "seq", "sip", "stringx", "tablex", "template", "utils", "xml",
}

for i = 0, (tonumber(arg[1]) or 4 * #MODULES) - 1 do
  local module = MODULES[i % #MODULES + 1]
  local file = assert(package.searchpath("pl." .. module, package.path))
  local issues = luacheck.check_files({file}, {std = "min", max_cyclomatic_complexity = 8})[1]
  local last = issues[#issues]
  print(module, #issues, last and last.line, last and luacheck.get_message(last))
end
