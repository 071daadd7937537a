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
""", """
import os
def turns():
    while not os.access("done", os.F_OK): yield 1
sum(turns())
""", """
import os
any(iter(lambda: os.access("done", os.F_OK), None))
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

LIBRARY = """
import math
SCALE = 2
class Square:  # members
    def __init__(self, side): self.side, self.edge = side, 1
    def area(self): return self.side * self.side
def total(count):
    result = 0
    for i in range(count): result += Square(i % 9).area() * SCALE
    return result
def digits(count):
    result = 0
    for i in range(count): result += len(str(i))
    return result
def root(count):
    x = 1.0
    for _ in range(count): x = math.sqrt(x + 1)
    return x
"""
USERS = ("""
import shapes  # patch
print(shapes.total(20000), shapes.digits(20000), shapes.root(20000))
""", """
from shapes import digits, root, total
print(root(30000), digits(9000), total(50000))
""")
CHANGES = {
    "an edited function": ("self.side * self.side", "self.side + self.side"),
    "an edit of nothing but a name": ("self.side * self.side", "self.edge * self.edge"),
    "another constant": ("SCALE = 2", "SCALE = 2.5"),
    "a changed class": ("class Square:  # members", "class Square(type('Base', (), {"
                        "'side': property(lambda _: 4, lambda *_: None)})):"),
    "a patched method": ("  # patch", "; shapes.Square.area = lambda self: -self.side"),
    "a patched builtin": ("  # patch", "; shapes.math.sqrt = shapes.math.floor"),
}


class Service(PythonTest, service.Service):
    cold_program = "for i in range(5): print(i)"
    hot_loop = HOT_LOOP
    two_phases = TWO_PHASES
    until_done = UNTIL_DONE
    with_objects = WITH_OBJECTS
    library, users, changes = LIBRARY, USERS, CHANGES
