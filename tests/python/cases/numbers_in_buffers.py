# memoryview, struct and numpy's items keep their types, their ranges and their warnings.
import itertools
import struct
import warnings

import numpy

from support.trial import trial

warnings.simplefilter("error")
numpy.seterr(under="warn")


def store(items, key, value):
    items[key] = value
    return items[key]


def fresh_store():
    return type(store)(store.__code__.replace(), globals())


DATA = bytes(range(120, 184))
VALUES = [-1, 128, 256, 2**16, 2**31, 2**32, 2**63, 1.5, True, numpy.int64(300), numpy.float64(2.5)]
released = memoryview(DATA)
released.release()
for code in "BhQd":
    view, put = memoryview(bytearray(DATA)).cast(code), fresh_store()
    others = [view[::-2], view.toreadonly(), released, memoryview(DATA).cast("B", (8, 8))]
    trial("a[b]", [(view, 1), (view, -1)], [(a, b) for a in [view] + others for b in (0, -3, 99)])
    trial("put(a, 1, b)", [(view, 1.5 if code == "d" else 1)],
          [(view, b) for b in VALUES] + [(a, 1) for a in others])

for layout in ("<hHiIqB", ">bhHiIlq", "!2xd3B", "Bl", "=Bl", "<d", ">Q", "<2s", "<f", "<0i"):
    size, packer = struct.calcsize(layout), struct.Struct(layout)
    sources = [DATA[:size], bytearray(DATA[-size:]), DATA, b"", memoryview(DATA)[::2], released]
    usual = [(kind(DATA[:size]), 0) for kind in (bytes, bytearray, memoryview)]
    trial(f"struct.unpack('{layout}', a), packer.unpack(a)", usual, [(a, 0) for a in sources])
    trial("packer.unpack_from(a, b)", [(bytes(64), 3)],
          [(DATA, b) for b in (0, 9, 64 - size, 65 - size, -size, -99)])
packer = struct.Struct("<H")
trial("packer.unpack(a), b and packer.__init__('>H')", [(b"ab", 0)], [(b"ab", 1), (b"ab", 0)])

for name in ("float64", "uint8", "int64", "bool", "float32"):
    items, put = numpy.arange(12).astype(name), fresh_store()
    frozen = items.copy()
    frozen.flags.writeable = False
    others = [items[::-3], items.reshape(3, 4), frozen, items.astype(items.dtype.newbyteorder())]
    trial("a[b]", [(items, 1), (items, -1)], [(a, b) for a in others for b in (0, -2, 12)])
    trial("a[b, 1]", [(others[1], 1)], [(a, b) for a in (others[1].T, items) for b in (2, -1, 4)])
    trial("put(a, 1, b)", [(items, 1)], [(items, b) for b in VALUES] + [(a, 1) for a in others])
    trial("put(a, 1, b)", [(items, numpy.int64(1))], [(items, numpy.int64(b)) for b in (-1, 999)])
    trial("not a[b], int(a[b]), float(a[b])", [(items, 1)], [(items, 0), (items, 5)])

EDGES = {
    numpy.float64: [0.0, 1e-200, 1e200, float("inf"), float("nan")], float: [0.0, 1e-200, 1e200],
    numpy.int64: [0, -1, 64, 2**62, -2**63], numpy.uint8: [0, 8, 255], numpy.int32: [-1, -2**31],
    int: [0, -1, 9, 300, 2**62],
}
for left, right, operators in (
    (numpy.float64, numpy.float64, "+ * / <"), (float, numpy.float64, "- =="),
    (numpy.float64, int, "/"), (numpy.int64, numpy.int64, "+ * / // % << =="),
    (int, numpy.int64, "- >>"), (numpy.uint8, int, "+ / ^ << <"), (numpy.int64, float, "* <"),
    (numpy.int32, numpy.int32, "// >>"), (numpy.uint8, numpy.int32, "+"),
    (numpy.uint8, numpy.int64, "*"),
):
    odd = [(left(a), right(b)) for a in EDGES[left] for b in EDGES[right]]
    for operator in operators.split():
        trial(f"a {operator} b", [(left(5), right(2))], odd)
trial("[1, 2, 3][a], 1 if a > b else -b", [(numpy.int64(1), numpy.float64(2))],
      [(numpy.int64(a), numpy.float64(1)) for a in (-1, 2, 3)])
