# Builtins that run a generator to its end, when its items stop being the usual ones.
import fractions
import sys


class Loud:
    def __init__(self, name): self.name = name
    def __del__(self): print("freed", self.name)
    def __hash__(self): return print("hashed", self.name) or 1
    def __bool__(self): return print("asked", self.name) or self.name == "true"
    def __lt__(self, other): return print("compared", self.name) or True
    def __radd__(self, other): return print("added", other) or 0.1
    def __repr__(self): return self.name


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (TypeError, ValueError, OverflowError, ZeroDivisionError, RuntimeError) as error:
        return repr(error)


def made(item): return Loud(item[1:]) if isinstance(item, str) and item[:1] == "!" else item
def total(items): return sum(made(x) for x in items)
def inverse_total(items): return sum(1 / x for x in items)
def least(items): return min(made(x) for x in items)
def greatest(items): return max(x for x in items)
def some(items): return any(made(x) for x in items)
def every(items): return all(made(x) for x in items)
def members(items): return len(set(made(x) for x in items))
def frozen(items): return tuple(made(x) for x in items)
def joined(items): return "-".join(x for x in items)


def listed(items):
    both = list(x for x in items), sorted(x for x in items)
    return both, [sys.getsizeof(each) for each in both]


def odd(items):
    yield from items
    sent = yield 5
    yield sent is None


def resumed(items):
    running = (x for x in items)
    return next(running, None), sum(running), sum(running), list(odd(items))


def reentered(items):
    running = (x if x else sum(running) for x in items)
    return sum(running)


NUMERIC = total, inverse_total, least, greatest, some, every, members, frozen, listed, resumed
for step in range(6000):
    for function in NUMERIC:
        function([step + 1, 2, 3] if step & 1 else [0.5, step + 0.5, 0.25])
    joined("abc"), reentered([1, 2]), some([0, 0, 0]), some([False, False])

NAN = float("nan")
for items in (
        [], [7], [1, 2], [0, 0, 1, 0], list(range(1, 40)), [True, True, False], [2 ** 62] * 3 + [0.1] * 10,
        [-2 ** 63, -1, 5], [0.1] * 10, [1, 1e100, 1, -1e100], [1e308, 1e308, -1e308], [3, NAN, 1.0, NAN],
        [0.1, fractions.Fraction(1, 3)] + [0.1] * 10, [1, 0.1, 1j] + [0.1] * 10, [0.5, 10 ** 400],
        [1, "!false", 0.1, "!true", 2], [2.0, 2, 2.0], [-0.0, 0.0], ["a", "", "b"], ["a", None]):
    print(items[:4])
    for function in (*NUMERIC, joined, reentered):
        print(" ", function.__name__, attempt(function, items))


def made_pair(item): return tuple(map(made, item)) if type(item) is tuple else item
def paired(items): return dict(made_pair(x) for x in items)
def numbered(items): return dict((x, n) for n, x in enumerate(items))
def mapped(items): return dict(map(lambda x: x, items))


for step in range(6000):
    paired([(step, 1), ("a", 2), (0.5, 3)]), numbered("abc"), mapped([(1, 2), (3, 4), (step, 5)])

START = [(n, n) for n in range(5)]
for items in (
        [], START, [*START, (2, "!first"), (2, "!second"), (9, 9)], [*START, ("!key", 1), (1, 1)],
        [*START, "ab", [7, 8], *START, (6, 6), (1, 2, 3)], [*START, (0, 9), (7, 7), 5], [(1,)],
        [*START, ([], 1)], [(NAN, 1), (NAN, 2), (1.0, 3), (True, 4), "abc"]):
    for function in (paired, mapped):
        try:
            result = function(items)
            print(result, sys.getsizeof(result))
        except (TypeError, ValueError) as error:
            print(repr(error), getattr(error, "__notes__", None))
print(numbered("abcabd"), attempt(numbered, [1, 2, []]))
