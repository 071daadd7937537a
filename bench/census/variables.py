"""Where a value lives: locals, globals, cells, modules and class bodies."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any

STEP = 3
counter = 0


def empty_loop(n: int) -> object:
    for _ in range(n):
        pass
    return n


def swapped_locals(n: int) -> object:
    a, b, c = 1, 2, 3
    for i in range(n):
        a, b, c = b, c, a
        a = b = (a + i) & 1023
    return a, b, c


def deleted_locals(n: int) -> object:
    total = 0
    for i in range(n):
        if i >= 0:
            item = [i]
        total += len(item)
        del item
    return total


def global_reads(n: int) -> object:
    total = 0.0
    for i in range(n):
        total += STEP * math.pi + abs(i)
    return total


def global_writes(n: int) -> object:
    global counter
    for i in range(n):
        counter = (counter + i) & 0xFFFF
    return counter


def deleted_globals(n: int) -> object:
    global counter
    for i in range(n):
        del counter
        counter = i
    return counter


def cell_writes(n: int) -> object:
    total = 0

    def add(amount: int) -> None:
        nonlocal total
        total += amount

    for i in range(n):
        add(i & 7)
    return total


def new_closures(n: int) -> object:
    def adder(amount: int) -> Callable[[int], int]:
        return lambda x, scale=2: x * scale + amount  # type: ignore[misc]

    total = 0
    for i in range(n):
        total += adder(i)(1)
    return total


def deleted_cells(n: int) -> object:
    def peek() -> int:
        return held  # noqa: F821

    total = 0
    for i in range(n):
        held = i
        total += peek()
        del held
    return total


@functools.cache
def _module(source: str) -> tuple[types.CodeType, dict[str, Any]]:
    """Every slice runs the same code, which could not settle otherwise."""
    return compile(source, "<census>", "exec"), {}


def _run_as_module(source: str, n: int) -> object:
    code, names = _module(source)
    names["n"] = n
    exec(code, names)
    return names["total"]


def module_level(n: int) -> object:
    return _run_as_module("total = 0\nfor i in range(n): x = i & 7; total += x; del x", n)


def star_imports(n: int) -> object:
    return _run_as_module("for total in range(n): from stat import *", n)


def eager_annotations(n: int) -> object:
    return _run_as_module(
        "from __future__ import annotations\nfor total in range(n):\n class Record: size: int", n)


def imports_in_function(n: int) -> object:
    total = 0
    for _ in range(n):
        import os.path
        from stat import S_IFDIR
        total += len(os.path.sep) + S_IFDIR
    return total


def class_bodies(n: int) -> object:
    total = 0
    for i in range(n):
        class Local:
            size: int = i
            twice = size * 2

            def get(self) -> int:
                return self.twice

        total += Local().get()
    return total


def locals_snapshot(n: int) -> object:
    total = 0
    for i in range(n):
        total += locals()["i"]
    return total
