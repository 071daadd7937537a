"""What Lua's behaviour tests share."""

from tests.clients.support import ClientTest
from tools.languages import LUA

HOT_LOOP = """
local function weigh(i) return i % 7 * 0.5 end
local sum = 0.0
for i = 1, 200000 do sum = sum + weigh(i) end
print(sum)
"""

# A script calls `reached(name)` to tell the test how far it is.
REACHED = 'local function reached(name) assert(io.open(name, "w")):close() end\n'


class LuaTest(ClientTest):
    language = LUA
