"""How tierup-lua gets on with a daemon that is absent, starts on demand, has a cache, or dies."""

from pathlib import Path

from tests.clients import service
from tests.clients.support import EAGER
from tests.lua.support import HOT_LOOP, REACHED, LuaTest

TWO_PHASES = REACHED + """
local function phase(first)
  for k = first, first + 20 do
    print(load("local s = 0 for i = 1, 1000000 do s = s + i % " .. k .. " end return s")())
  end
end
phase(2)
reached "halfway"
repeat local file = io.open("go-on") until file or not os.execute("sleep 0.01")
phase(100)
"""

UNTIL_DONE = (
    'local n = 0 repeat n = n + 1 until n % 99999 == 0 and io.open("done")',
    """repeat
         local isDone = io.open("done")
         for _ = 1, 9999 do end
       until isDone""",
)

WITH_OBJECTS = """
local Square, Circle = {}, {}
Square.__index, Circle.__index = Square, Circle
function Square:area() return self.size * self.size end
function Circle:area() return 3.14 * self.size end
local shape = setmetatable({size = 3}, ({Square, Circle})[VARIANT])
local function total(steps)
  local sum = 0
  for i = 1, steps do sum = sum + shape:area() + (i > 200 and 0.5 or 1) end
  return sum
end
print(total(1000), total(1000))
"""


class Service(LuaTest, service.Service):
    cold_program = "for i = 1, 5 do print(i) end"
    hot_loop = HOT_LOOP
    two_phases = TWO_PHASES
    until_done = UNTIL_DONE
    with_objects = WITH_OBJECTS

    def test_smallest_regions_link_without_cycles(self) -> None:
        self.sandbox.start_daemon(["--region-mode", "hotblock"])
        case = Path(__file__).parent / "cases" / "link_after_prologue.lua"
        self.assert_ran_natively(self.assert_like_stock([case], EAGER))
