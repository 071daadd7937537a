# What processors do differently: the sign of a new NaN, conversions out of range, and products that
# could be fused with a sum. Constants are folded by a daemon, which may run on another one.
import math
import struct

VALUES = [0.0, -0.0, 1 / 3, 3.0, 1 + 2 ** -30, 1 - 2 ** -30, -2.5, 5e-324, 2.0 ** 63, -2.0 ** 63,
          2.0 ** 63 - 1024, -2.0 ** 64]


def bits(x):
    if isinstance(x, complex):
        return bits(x.real), bits(x.imag)
    return struct.pack(">d", x).hex() if isinstance(x, float) else x


def constants():
    huge, zero, third = 1e999, 0.0, 1 / 3
    return huge - huge, zero * huge, -(huge / huge), abs(huge - huge), huge % 2.0, third * 3.0 - 1.0


def real(x, y):
    return (x * y - 1.0, 1.0 - x * y, -(x * y), abs(x - y), x * 1e999, x % (y or 1.0), x // (y or 3.0),
            sum(each * y for each in (x, 0.1, -x)), int(x), math.floor(x), math.ceil(x))


def imaginary(x, y):
    z, w = complex(x, y), complex(y + 0.1, x)
    return z * w, z * z, z * z.conjugate(), z ** 2, z / w, z * y, abs(z), z * z + w


for turn in range(40):
    results = [constants()]
    for x in VALUES:
        for y in VALUES:
            results += real(x, y), imaginary(x, y)
for each in results:
    print(*map(bits, each))
