# The inner handler leaves the outer one by another way than the end of its body.
import sys


def returning(a, b, k):
    try:
        return a[k]
    except KeyError:
        try:
            return b[k]
        except KeyError:
            return 0


def assigning(a, b, k):
    try:
        v = a[k]
    except KeyError:
        try:
            v = b[k]
        except KeyError:
            v = 0
    return v


for f in returning, assigning:
    total = 0
    for i in range(100_000):
        total += f({0: 1}, {1: 2}, i % 3)
    print(total, sys.exception())
