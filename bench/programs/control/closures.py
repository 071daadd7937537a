"""Compiles arithmetic expressions to closures, and evaluates them."""

import sys
from collections.abc import Callable

Expression = Callable[[int], int]


def build(depth: int, seed: int) -> Expression:
    if depth == 0:
        return (lambda x: x) if seed % 2 else (lambda x: seed % 17)
    left, right = build(depth - 1, seed * 3 + 1), build(depth - 1, seed * 5 + 2)
    if seed % 3 == 0:
        return lambda x: left(x) + right(x)
    if seed % 3 == 1:
        return lambda x: left(x) * right(x) % 1009
    return lambda x: left(x) if x % 3 else right(x)


def make_accumulator() -> Expression:
    total = 0

    def add(amount: int) -> int:
        nonlocal total
        total = (total + amount) % 1000003
        return total
    return add


def main(rounds: int) -> None:
    add = make_accumulator()
    for seed in range(rounds):
        expression = build(6, seed)
        for x in range(400):
            add(expression(x))
    print(add(0))


main(int(sys.argv[1]) if sys.argv[1:] else 800)
