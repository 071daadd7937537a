# Ints around 64 and 128 bits, with each operator.
import sys

EDGES = [0, 1, 257, 2**30, 2**63, 2**64 - 1, 2**64 + 1, 2**120, 2**127, 2**128 - 1, 2**128, -2**70]
SHIFTS = [0, 1, 63, 64, 127, 128, 200]


def combine(x, y, shift):
    return (x + y, x - y, x * y, x & y, x | y, x ^ y, x << shift, x >> shift, y and x % y)


digest = 0
for turn in range(140):
    for x in EDGES:
        for y in EDGES:
            for result in combine(x, y, SHIFTS[turn % 7]):
                digest = hash((digest, result, result is x, sys.getsizeof(result)))
print(digest)
