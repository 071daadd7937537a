"""Instances, classes, and the special methods of operators."""

import collections.abc
import dataclasses
import types
from typing import Any


class Box:
    def __init__(self, size: int) -> None:
        self.size = size

    @property
    def double(self) -> int:
        return self.size * 2

    @double.setter
    def double(self, value: int) -> None:
        self.size = value // 2

    def grown(self, amount: int) -> int:
        return self.size + amount


class Crate(Box):
    def grown(self, amount: int) -> int:
        return super().grown(amount) + super().double


class Slotted:
    __slots__ = ("size",)
    size: int


def instance_attributes(n: int) -> object:
    box, slotted = Box(0), Slotted()
    for i in range(n):
        slotted.size = box.size + i
        box.size = slotted.size & 1023
    return box.size


def deleted_attributes(n: int) -> object:
    box = Box(0)
    for i in range(n):
        del box.size
        box.size = i
    return box.size


def class_attribute_writes(n: int) -> object:
    class Tally:
        count = 0

    for _ in range(n):
        Tally.count += 1
    return Tally.count


def properties(n: int) -> object:
    box = Box(0)
    for i in range(n):
        box.double = (box.double + i) & 1023
    return box.size


def super_calls(n: int) -> object:
    crate, total = Crate(1), 0
    for i in range(n):
        total += crate.grown(i)
    return total


def kept_instances(n: int) -> object:
    boxes = [Box(0)] * 64
    for i in range(n):
        boxes[i & 63] = Box(i)
    return boxes[0].size


def finalizers(n: int) -> object:
    gone = [0]

    class Mortal:
        def __del__(self) -> None:
            gone[0] += 1

    for _ in range(n):
        Mortal()
    return gone


class Node:
    size = 1

    def accept(self, visitor: Any) -> Any:
        return getattr(visitor, "visit_" + type(self).__name__, visitor.other)(self)


class Visitor:
    def other(self, node: Node) -> int:
        return node.size

    def visit_N3(self, node: Node) -> int:
        return 3


NODES = [type(f"N{i}", (Node,), {"weight": lambda self, i=i: i + self.size})() for i in range(24)]
THINGS = [1, "a", [1], {1: 2}, (1,), 2.0, NODES[0], None]


def visitor(n: int) -> object:
    guest, total = Visitor(), 0
    for i in range(n):
        total += NODES[i % 24].accept(guest)
    return total


def many_classes(n: int) -> object:
    total = 0
    for i in range(n):
        node = NODES[i * 7 % 24]
        total += node.weight() + node.size
    return total


def isinstance_abc(n: int) -> object:
    total = 0
    for i in range(n):
        thing = THINGS[i & 7]
        total += isinstance(thing, collections.abc.Mapping) + isinstance(thing, (list, tuple))
    return total


def hasattr_miss(n: int) -> object:
    total = 0
    for i in range(n):
        total += hasattr(THINGS[i & 7], "size") + (getattr(THINGS[i & 7], "real", None) is None)
    return total


class Proxy:
    def __init__(self, inner: object) -> None:
        object.__setattr__(self, "inner", inner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.inner, name, value)


def getattr_hook(n: int) -> object:
    proxy = Proxy(types.SimpleNamespace(a=0))
    for _ in range(n):
        proxy.a = proxy.a + 1
    return proxy.a


class Grid:
    def __init__(self) -> None:
        self.cells = [0] * 64

    def __getitem__(self, at: tuple[int, int]) -> int:
        x, y = at
        return self.cells[x * 8 + y]

    def __setitem__(self, at: tuple[int, int], value: int) -> None:
        x, y = at
        self.cells[x * 8 + y] = value


def tuple_subscripts(n: int) -> object:
    grid = Grid()
    for i in range(n):
        grid[i & 7, (i >> 3) & 7] = grid[(i >> 2) & 7, i & 7] + 1 & 1023
    return grid[1, 1]


class Money:
    def __init__(self, cents: int) -> None:
        self.cents = cents

    def __add__(self, other: "Money") -> "Money":
        return Money(self.cents + other.cents)

    def __rmatmul__(self, factor: int) -> "Money":
        return Money(self.cents * factor)

    def __lt__(self, other: "Money") -> bool:
        return self.cents < other.cents

    def __bool__(self) -> bool:
        return self.cents != 0


def operator_methods(n: int) -> object:
    total, cent, limit = Money(0), Money(1), Money(1000)
    for i in range(n):
        total = total + (i & 3) @ cent if total and total < limit else cent
    return total.cents


@dataclasses.dataclass(frozen=True, order=True)
class Key:
    number: int
    name: str


def frozen_dataclass(n: int) -> object:
    seen = {}
    for i in range(n):
        seen[Key(i & 31, "x")] = i
    return len(seen)
