"""Branches, loops, comprehensions and `match`."""

from dataclasses import dataclass
from typing import Any

THINGS: list[Any] = [0, 1, "", "a", [], [1], None, 2.5]


def while_loops(n: int) -> object:
    i = total = 0
    while i < n:
        i += 1
        if i % 3 == 0:
            continue
        total += i
    return total


def short_inner_loops(n: int) -> object:
    total = 0
    for i in range(n):
        for j in range(i & 3):
            if j == 2:
                break
        else:
            total += 1
    return total


def truth_tests(n: int) -> object:
    total = 0
    for i in range(n):
        thing = THINGS[i & 7]
        empty = not thing
        total += empty + (1 if thing and i or not i & 8 else 2)
    return total


def none_and_identity(n: int) -> object:
    total = 0
    for i in range(n):
        thing = THINGS[i & 7]
        if thing is None:
            total += 1
        if thing is not None:
            total += thing is THINGS[3]
    return total


def chained_comparisons(n: int) -> object:
    total = 0
    for i in range(n):
        total += 2 < i & 15 <= 9 != i
    return total


def unpacking(n: int) -> object:
    pair, row, total = (1, 2), [1, 2, 3, 4], 0
    for _ in range(n):
        a, b = pair
        c, *middle, d = row
        total += a + b + c + d + len(middle)
    return total


def list_comprehensions(n: int) -> object:
    total = 0
    for i in range(n):
        total += len([x + i for x in (3, 1, 4, 1, 5) if x > 1])
    return total


def set_and_dict_comprehensions(n: int) -> object:
    total = 0
    for i in range(n):
        total += len({x & i for x in (3, 1, 4)}) + len({x: i for x in (3, 1, 4)})
    return total


def starred_displays(n: int) -> object:
    row, total = [1, 2, 3], 0
    for i in range(n):
        total += len([*row, i]) + len((*row, i)) + len({*row, i})
    return total


def match_values(n: int) -> object:
    total = 0
    for i in range(n):
        match THINGS[i & 7]:
            case 0 | 1:
                total += 1
            case "a":
                total += 2
            case None:
                total += 3
    return total


def match_sequences(n: int) -> object:
    commands: list[Any] = [("move", 1, 2), ["stop"], ("sum", 1, 2, 3), 7]
    total = 0
    for i in range(n):
        match commands[i & 3]:
            case ("move", x, y):
                total += x + y
            case ("sum", *rest):
                total += len(rest)
            case [_]:
                total += 1
    return total


def match_mappings(n: int) -> object:
    events: list[Any] = [{"key": 1}, {"x": 1, "y": 2, "z": 3}, {}, 7]
    total = 0
    for i in range(n):
        match events[i & 3]:
            case {"key": key}:
                total += key
            case {"x": x, **others}:
                total += x + len(others)
    return total


@dataclass
class Point:
    x: int
    y: int


def match_classes(n: int) -> object:
    shapes = [Point(0, 1), Point(2, 3), 5, "text"]
    total = 0
    for i in range(n):
        match shapes[i & 3]:
            case Point(0, y):
                total += y
            case Point(x=x) if x > 1:
                total += x
            case int():
                total += 1
    return total
