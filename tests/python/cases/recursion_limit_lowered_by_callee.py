# A recursion limit that a callee lowers holds for the calls that its hot caller makes next.
import sys


def leaf(n): return n + 1
def second(n): return leaf(n)
def third(n): return second(n)
def fourth(n): return third(n)


def loop(limits):
    for n, limit in enumerate(limits):
        sys.setrecursionlimit(limit)
        try:
            fourth(n)
        except RecursionError:
            sys.setrecursionlimit(1000)
            return n


print(loop([1000] * 20000 + [4, 1000]))
