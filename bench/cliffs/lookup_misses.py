"""Lookups that usually fail, and are handled by try and except."""

from typing import Any


def pick(table: Any, keys: list[int]) -> list[object]:
    found = []
    for key in keys:
        try:
            found.append(table[key])
        except (IndexError, KeyError):
            found.append(None)
    return found


KEYS = list(range(100_000))
print(sum(len(pick({} if turn % 2 else [], KEYS)) for turn in range(70)))
