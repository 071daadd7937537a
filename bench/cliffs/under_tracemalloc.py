"""A hot loop while allocations are traced."""

import tracemalloc


def leaf(i: int) -> int:
    return i & 7


def main(n: int) -> int:
    total = 0
    for _ in range(n):
        for i in range(200):
            total = (total + leaf(i)) & 63
    return total


tracemalloc.start()
print(main(80_000))
