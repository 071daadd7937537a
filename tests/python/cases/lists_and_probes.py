# Lists keep stock's capacities, and the first probe of a table gives way to the whole search.
import itertools
from sys import getsizeof

from support.trial import trial


class Mortal:
    def __init__(self, name): self.name = name
    def __del__(self): print("gone", self.name)


class Equal(str):
    __hash__ = str.__hash__
    def __eq__(self, other): return print("compared") is None


def assign(items, first, end, others):
    items[first:end] = others[:]
    return items


BOUNDS = [None, -9, -2, 0, 1, 3, 9, -2**63, 2**70]
ENDS = list(itertools.product(BOUNDS, repeat=2))
for sequence in ("[1, 2, 3, 4]", "'word'", "'wörd'", "(1, 2, 3, 4)", "b'word'"):
    trial(f"(s := {sequence}, t := s[a:b], s is t, getsizeof(t))", [(1, 3), (None, None)], ENDS)
for step in (-1, -2, 3, -2**62):
    trial(f"(t := [1, 2, 3, 4][a:b:{step}], getsizeof(t))", [(1, 3), (None, None)], ENDS)
trial("assign([1, 2, 3, 4], a, b, [5, 6])", [(1, 3)], ENDS)
trial("len(assign([Mortal(1), Mortal(2)] if a else [1, 2], 0, 2, [3, 4]))", [(0, 0)], [(1, 0)])
trial("(t := a + b, t is a, getsizeof(t))", [("ab", "c"), ([1], [2])],
      [("", "c"), ("ab", ""), ("é", "c"), ([], []), ([0] * 30, [1])])
for change in ("s.append(b)", "s.insert(b, 0)", "s.pop()", "s.pop(b)"):
    trial(f"(s := [1] * a, [({change}, getsizeof(s)) for _ in range(a or 1)], s)", [(3, 0)],
          list(itertools.product((0, 1, 2, 7, 30), (0, -1, 1, 99, -99))))
trial("b.sort(key=lambda each: [a.insert(0, each) for _ in range(9)] and a.clear() or each)",
      [([], [2, 1])], [(shared := [2, 1], shared)])
trial("a in b", [(1, [0, 1])], [(1, [1.0]), (1, [True]), (2**40, [None, 2**40]), (1, [Equal()])])
for kind in (dict.fromkeys, set):
    for size in (0, 5, 300, 70000):
        words, numbers = kind(map(str, range(size))), kind(range(0, size * 8, 8))
        trial("a in b", [("1", words)], [(str(a), words) for a in (1, 299, -1)]
              + [("1", kind([Equal("1")])), (Equal("1"), kind("1")), ("1", vars(Equal()))])
        trial("a in b", [(8, numbers)], [(a, numbers) for a in (0, 16, 9, -1, 2**61 - 1)]
              + [(1, kind([each])) for each in (1.0, True, 2**61, -1, 9)])
