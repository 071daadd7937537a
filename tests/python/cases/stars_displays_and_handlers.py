# Starred calls and displays, formatted strings in displays, and handlers, with late surprises.
import collections
import sys

log = []


class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): log.append((self.name, sys._getframe(1).f_code.co_name))


class Base:
    def __init__(self, x): self.x = x
    def add(self, a, b=1, *rest): return self.x + a + b + len(rest)


class Derived(Base):
    def __init__(self, x): Base.__init__(self, x + 1)


def pairs(*items):
    yield from items


def displays(n):
    return [f"a{n}", f"b{n}c{n}", f"d{n}", f"e{n}f{n}g", f"h{n}"], (f"i{n}", n, f"j{n}", f"k{n}")


def step(n, items, options, counts):
    thing = Derived(n)
    total = thing.add(*items, **options) + Base.add(thing, *items) + sum(pairs(*items, n))
    total += len({**options, "k": Noisy("replaced") if n > 19990 else 0, **{"k": n}})
    total += len([*items, n]) + len((*items, n)) + ((n, 1) < (n, items[0])) + ((n, 2) > (n, 1.5))
    counts[n % 1000 + n // 19000] += 1
    try:
        try:
            total += options[n]
        except KeyError as error:
            total += sys.exception() is error
            if n % 3 == 0:
                raise IndexError(n)
    except (IndexError, TypeError) as error:
        total += isinstance(error.__context__, KeyError)
    return total + (sys.exception() is None)


LATE = [((), {}), ([1], {"b": 5}), ([1], {"a": 5}), (range(2), {}), (3, {}), ([1], 3), ([1], {2: 2}),
        ([1, 2, 3, 4], {}), ([1.5], collections.OrderedDict()), (["x"], {}), (tuple(range(40)), {})]


def run():
    total, counts = 0, collections.defaultdict(int)
    for n in range(20000):
        items, options = LATE[n % len(LATE)] if n > 19970 else ([1, 2], {})
        if n == 19000:
            counts.default_factory = float
        if n == 19500:
            counts.default_factory = lambda: 7
        if n == 19980:
            Base.__init__ = lambda self, x: setattr(self, "x", -x)
        try:
            total += step(n, items, options, counts)
        except TypeError as error:
            print(n, error)
        shown = displays(n)
        total += len("".join(shown[0]) + shown[1][2] + shown[1][3])
        counts[-n if n % 100 == 0 else 0] += 1
    print(total, shown, sum(counts.values()), list(counts.items())[-12:], log)


run()
