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

LIBRARY = """
local shapes = {scale = 2}
local Square = {}
Square.__index = Square
function Square:area() return self.side * self.side end
function shapes.square(side) return setmetatable({side = side, edge = 1}, Square) end
function shapes.total(count)
  local sum = 0
  for i = 1, count do sum = sum + shapes.square(i % 9):area() * shapes.scale end
  return sum
end
function shapes.digits(count)
  local sum = 0
  for i = 1, count do sum = sum + #tostring(i) end
  return sum
end
function shapes.root(count)
  local x = 1.0
  for _ = 1, count do x = math.sqrt(x + 1) end
  return x
end
return shapes
"""
USERS = ("""
local shapes = require "shapes" -- patch
print(shapes.total(20000), shapes.digits(20000), shapes.root(20000))
""", """
local function show(name, count) print(name, require("shapes")[name](count)) end
show("root", 30000) show("digits", 9000) show("total", 50000)
""")
CHANGES = {
    "an edited function": ("self.side * self.side", "self.side + self.side"),
    "an edit of nothing but a name": ("self.side * self.side", "self.edge * self.edge"),
    "another constant": ("scale = 2", "scale = 2.5"),
    "a changed class": (
        "Square.__index = Square",
        "Square.__index = function() return function() return 1 end end"),
    "a patched method": (
        "-- patch", "getmetatable(shapes.square(1)).area = function(self) return -self.side end"),
    "a patched builtin": ("-- patch", "math.sqrt = math.floor"),
}


class Service(LuaTest, service.Service):
    cold_program = "for i = 1, 5 do print(i) end"
    hot_loop = HOT_LOOP
    two_phases = TWO_PHASES
    until_done = UNTIL_DONE
    with_objects = WITH_OBJECTS
    library, users, changes = LIBRARY, USERS, CHANGES

    def test_chunk_that_is_loaded_again_finds_its_profile_and_code(self) -> None:
        self.sandbox.start_daemon()
        program = """
            local text = "local s = 0 for i = 1, 20000 do s = s + i % 7 end return s"
            print(load(text)(), load(text)(), load((text:gsub("7", "9")))())"""
        stats = self.assert_like_stock(
            ["-e", program], {"TIERUP_WAIT": "on", "TIERUP_TIER": "optimized"}).stats
        self.assertEqual((stats["requests"], stats["warm_starts"], stats["cache_hits"]), (3, 1, 1))

    def test_smallest_regions_link_without_cycles(self) -> None:
        self.sandbox.start_daemon(["--region-mode", "hotblock"])
        case = Path(__file__).parent / "cases" / "link_after_prologue.lua"
        self.assert_ran_natively(self.assert_like_stock([case], EAGER))
