"""A pipeline of generators, a recursive one, and exceptions that are caught."""

import sys
from collections.abc import Iterable, Iterator


def collatz(n: int) -> Iterator[int]:
    while n != 1:
        yield n
        n = n // 2 if n % 2 == 0 else 3 * n + 1


def differences(values: Iterable[int]) -> Iterator[int]:
    previous = 0
    for value in values:
        yield value - previous
        previous = value


def leaves(low: int, high: int) -> Iterator[int]:
    if high - low == 1:
        yield low
    else:
        yield from leaves(low, (low + high) // 2)
        yield from leaves((low + high) // 2, high)


def checked(value: int) -> int:
    if value % 50 == 0:
        raise ValueError(value)
    return value % 7


def main(limit: int) -> None:
    total = refused = 0
    for start in leaves(2, limit):
        for change in differences(collatz(start)):
            try:
                total += checked(change)
            except ValueError:
                refused += 1
    print(total, refused, sum(n * n for n in range(limit)))


main(int(sys.argv[1]) if sys.argv[1:] else 70_000)
