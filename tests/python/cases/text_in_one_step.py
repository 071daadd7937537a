# f-strings and `%`, with the values that differ from those they got hot with.
import itertools
import sys

from support.trial import trial


class Loud(str):
    def __format__(self, specification): return Loud("loud")
    def __rmod__(self, other): return "reflected"


INTS = [0, 7, -7, 255, -255, 12345678, 2**63 - 1, -2**63, 2**70, True, 1.5]
FLOATS = [0.0, -0.0, 0.5, 2.5, -2.675, 1e-4, 9.999e-5, 1e15, 9999999999999998.0, 1e16, 1.5e300,
          5e-324, 1 / 3, 123456.789, float("inf"), -float("inf"), float("nan"), -float("nan"), 3]
TEXTS = ["", "x", "four", "longer than any width", "é", "€uro", "\U0001f600", Loud("a"), None, 3]
for layout in ("", "d", "5", "<5", ">5d", "05", "05d", "x", "04X", "<05", "+d", ",", "300"):
    trial(f'f"{{a:{layout}}}", f"<{{a:{layout}}}{{b}}>"', [(5, "s")], [(a, "s") for a in INTS])
for layout in ("", "f", ".0f", ".2f", "08.3f", "<9.1f", "12", "012", ".20f", ".30f", ".3", "g"):
    trial(f'f"{{a:{layout}}}", str(a), f"{{a!r}}"', [(0.25, 0)], [(a, 0) for a in FLOATS])
for layout in ("s", "6", ">6", "<1s", "06", ".2", "^6"):
    trial(f'f"{{a:{layout}}}", f"{{a:{layout}}}" is a', [("word", 0)], [(a, 0) for a in TEXTS])
trial('(t := f"{a}{b}", sys.getsizeof(t))', [("a", "b")], list(itertools.product(TEXTS, TEXTS)))
trial('f"{a}{len(str(b))}{a + 1}"', [(1000, 2)], [(a, a) for a in INTS])
for template in ("%d", "%i|", "%5d%%", "%-5d|", "%05d", "%x", "%04X", "%-05d", "%.3d", "%c", "%"):
    trial(f"'{template}' % a", [(5, 0)], [(a, 0) for a in INTS + [(1,), (), (1, 2), "s"]])
for template in ("%f", "%.2f", "%09.1f", "%-9.0f|", "%s", "%.f"):
    trial(f"'{template}' % a", [(0.5, 0)], [(a, 0) for a in FLOATS])
trial("'%6s|%-3s|%d' % (a, a, b)", [("s", 1)], [(a, 2) for a in TEXTS + FLOATS + INTS + [[1]]])
trial("'%s' % a is str(a), '%1s' % a is '%1s' % a", [(True, 0), (1, 0)], [(None, 0)])
trial("'%s' % a is a, '%d' % b is str(b), '%d' % b is '%d' % b, f'{b:d}' is f'{b:d}'",
      [("word", 5)], [(a, b) for a in TEXTS for b in (5, 55)])
