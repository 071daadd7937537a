# One instruction does both stores, and the first one's finalizer runs before the second.
import sys

seen = []


class Spy:
    def __del__(self):
        names = sys._getframe(1).f_locals
        seen.append((type(names["first"]).__name__, type(names["second"]).__name__))


class Plain:
    pass


def assign(one, other):
    first = one()
    second = other()
    second, first = "new", None
    return second


def unpack(one, other, pair):
    first = one()
    second = other()
    first, second = pair
    return second


for period in (29_999, 3):
    for i in range(30_000):
        one = Spy if i % period == 0 else Plain
        other = Spy if i % period in (0, 2) else Plain
        assert assign(one, other) == "new" and unpack(one, other, (1.5, [])) == []
    print(len(seen), sorted(set(seen)), seen[-6:])
