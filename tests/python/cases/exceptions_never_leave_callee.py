# An inlined callee's exception that its caller catches blindly has no object, traceback or frame,
# until something could look.
import collections.abc
import sys
import traceback


def look():
    error = sys.exception()
    print(repr(error), repr(error and error.__context__), getattr(error, "name", None))
    for frame, line in traceback.walk_tb(error and error.__traceback__):
        names = frame.f_locals
        print(" ", frame.f_code.co_name, line, frame.f_back and frame.f_back.f_code.co_name,
              [(name, names[name]) for name in ("key", "half", "unset") if name in names])


class Spy:
    def __iadd__(self, other): return look() or 0
    def __del__(self): look()


class Named:
    def __init__(self, name): self.name = name
    def __repr__(self): return self.name
    def __del__(self): print(self.name, "dies")


class Missing(KeyError):
    pass


class Loud(KeyError):
    def __init__(self, key):
        if key > 2995: print("made", key)


class Table(collections.abc.Mapping):
    def __getitem__(self, key):
        if key & 1: raise KeyError(key)
        return key
    def __iter__(self): return iter(())
    def __len__(self): return 0


table = Table()
FAILURES = [
    "return {0: 1}[key & 1]",
    "return half + [1][key & 1]",
    "return (table if key & 1 else 1).real",
    "if key & 1: raise KeyError(key, half)",
    "if key & 1: raise Missing",
    "if key & 1: raise Loud(key)",
    "if key & 1: raise StopIteration(f'at {key}')",
    "if key & 1: raise (KeyError if key < 2950 else OSError)(key)",
    "if key & 1 and key > 2950: raise OSError(key)\n    if key & 1: raise KeyError(key)",
    "if key & 1: raise KeyError(Named('argument') if key > 2995 else 0)",
    "held = Named('local') if key > 2995 else 0; return {0: 1}[key & 1]",
    "return [Named('operand') if key > 2995 else 0, {0: 1}[key & 1]][1]",
    "key == 2951 and kept.append(sys._getframe()); return {0: 1}[key & 1]",
]
BODIES = {"misses += 1": "misses = Spy()", "held = None": "held = Spy()"}
kept = []
for failure in FAILURES:
    for body, change in BODIES.items():
        exec(f"""def attempt(key):
    half = key / 2
    if key < 0: unset = 1
    {failure}
    return 1
def run():
    total, misses, held = 0, 0, None
    for i in range(3000):
        if i == 2900: {change}
        try: total += attempt(i)
        except (LookupError, AttributeError, StopIteration): {body}
    return total, misses""")
        try:
            try:
                raise RuntimeError("outer")
            except RuntimeError:
                print(failure, body, run())  # noqa: F821
        except OSError:
            look()
print([(frame.f_lineno, frame.f_locals["half"]) for frame in kept])


def in_own_frame():
    misses = 0
    for i in range(6000):
        if i == 5000: misses = Spy()
        if i == 5990: Missing.__init__ = lambda self, key: print("now made", key)
        try:
            if i & 1: raise Missing(i)
        except KeyError:
            misses += 1
    return misses


print(sum(table.get(i, 1) + (i in table) for i in range(30000)), in_own_frame())


class Money:
    def __add__(self, other): return 7
    def __getitem__(self, index): return 8
    amount = property(lambda self: 9)


class Operand:
    pass


def find(key): return {0: 1}[key]
def find_above(key): return (Operand(), {0: 1}[key])[1]


def note_place(_):
    frame = sys._getframe(1)
    places.add((frame.f_code.co_name, frame.f_lineno, repr(sys.exception())))


# The handler's body calls a Python function, whose frame starts where the callee's did.
for use in "money + 1", "money[0]", "money.amount":
    exec(f"""def get(key, money):
    try: return find(key)
    except KeyError: return {use}""")
    print(sum(get(i & 1, Money()) for i in range(30000)))  # noqa: F821

# An operand that unwinding drops is finalized in the frame and on the line that had it.
for attempt in "(Operand(), find(i & 1))", "(Operand(), {0: 1}[i & 1])", "find_above(i & 1)":
    places = set()
    exec(f"""def unwind(turns):
    for i in range(turns):
        try:
            {attempt}
        except KeyError:
            pass""")
    unwind(30000)  # noqa: F821
    Operand.__del__ = note_place
    unwind(100)  # noqa: F821
    del Operand.__del__
    print(sorted(places))
