"""How tierup-python gets on with a daemon that is absent, starts on demand, or dies."""

from tests.clients import service
from tests.python.support import HOT_LOOP, PythonTest

TWO_PHASES = """
import os, time
def phase(first):
    for k in range(first, first + 20):
        exec(f"s = 0\\nfor i in range(200000): s += i % {k}\\nprint(s)", {})
phase(2)
open("halfway", "w").close()
while not os.path.exists("go-on"): time.sleep(0.01)
phase(100)
"""

UNTIL_DONE = ("""
import os
n = 1
while n % 99999 or not os.access("done", os.F_OK): n += 1
""", """
import os
is_done = False
while not is_done:
    is_done = os.access("done", os.F_OK)
    for _ in range(9999): pass
""")

WITH_OBJECTS = """
class Shape:
    def area(self): return abs(self.size) * 2
if VARIANT == 2:
    class Shape:
        __slots__ = ("other", "size")
        def area(self): return 3.14 * self.size
shape = Shape()
shape.size = 3
def total(steps):
    result = 0
    for i in range(steps): result += shape.area() + (0.5 if i > 200 else 1)
    return result
print(total(1000), total(1000))
"""


class Service(PythonTest, service.Service):
    cold_program = "for i in range(5): print(i)"
    hot_loop = HOT_LOOP
    two_phases = TWO_PHASES
    until_done = UNTIL_DONE
    with_objects = WITH_OBJECTS
