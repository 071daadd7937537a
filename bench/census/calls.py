"""Each way to call, and to pass arguments."""

import functools
from collections.abc import Callable
from typing import Any


def _area(width: int, height: int = 2, *, scale: int = 1) -> int:
    return width * height * scale


def plain_calls(n: int) -> object:
    total = 0
    for i in range(n):
        total += _area(i, 3) + _area(i)
    return total


def keyword_calls(n: int) -> object:
    total = 0
    for i in range(n):
        total += _area(height=3, width=i, scale=2)
    return total


def starred_calls(n: int) -> object:
    sides, options, total = (4, 5), {"scale": 2}, 0
    for i in range(n):
        total += _area(*sides) + _area(i, height=3, **options) + max(*sides)
    return total


def _wrapped(function: Callable[..., int]) -> Callable[..., int]:
    @functools.wraps(function)
    def inner(*arguments: object, **keywords: object) -> int:
        return function(*arguments, **keywords)
    return inner


def decorators(n: int) -> object:
    area, total = _wrapped(_wrapped(_area)), 0
    for i in range(n):
        total += area(i, height=3) + area(2, scale=2)
    return total


def changing_callees(n: int) -> object:
    callees: list[Callable[[int], Any]] = [
        _area, abs, float, lambda x: -x, functools.partial(_area, 2), (3).__add__, bool, round]
    total = 0
    for i in range(n):
        total += callees[i & 7](i)
    return total


def _fibonacci(k: int) -> int:
    return k if k < 2 else _fibonacci(k - 1) + _fibonacci(k - 2)


def recursive_calls(n: int) -> object:
    return sum(_fibonacci(8) for _ in range(n))


def _paths(depth: int) -> int:
    return 1 + sum(_paths(depth - 1) for _ in range(1 if depth else 0))


def recursion_through_sum(n: int) -> object:
    return sum(_paths(100) for _ in range(n))


@functools.cache
def _triangle(k: int) -> int:
    return k and k + _triangle(k - 1)


def recursion_through_cache(n: int) -> object:
    total = 0
    for _ in range(n):
        _triangle.cache_clear()
        total += _triangle(100)
    return total


def stored_bound_methods(n: int) -> object:
    row, total = list(range(9)), 0
    put, take = row.insert, row.pop
    for i in range(n):
        put(i % 8, take(0))
        total += row[0]
    return total


def sort_with_key(n: int) -> object:
    pairs, total = [(i * 7 % 11, i) for i in range(11)], 0
    for i in range(n):
        total += sorted(pairs, key=lambda p: p[0] ^ i)[0][1] + max(pairs, key=lambda p: p[1])[0]
    return total


def map_and_filter(n: int) -> object:
    total = 0
    for _ in range(n):
        total += sum(map(lambda x: x * 2, filter(lambda x: x & 1, range(8))))
    return total


class Base:
    def __init__(self, name: str, **extra: object) -> None:
        self.name = name
        self.extra = extra

    @classmethod
    def make(cls, i: int) -> Any:
        return cls("n", size=i)

    @staticmethod
    def twice(i: int) -> int:
        return 2 * i


class Child(Base):
    def __init__(self, name: str, size: int = 0, **extra: object) -> None:
        super().__init__(name, **extra)
        self.size = size


def keyword_constructors(n: int) -> object:
    total = 0
    for i in range(n):
        total += Child.make(i).size + Child.twice(i)
    return total
