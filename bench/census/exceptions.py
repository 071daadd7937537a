"""`try`, `raise`, `assert` and `with`."""

import contextlib
import threading
from collections.abc import Iterator


class Miss(Exception):
    pass


def _attempt(i: int) -> int:
    if i % 3 == 0:
        raise Miss(i)
    return i


def _middle(i: int) -> int:
    return _attempt(i) + 1


def try_with_no_error(n: int) -> object:
    total = 0
    for i in range(n):
        try:
            total += i
        except ValueError:
            total = 0
        finally:
            total &= 0xFFFF
    return total


def key_error(n: int) -> object:
    table, total = {i: i for i in range(8)}, 0
    for i in range(n):
        try:
            total += table[i & 15]
        except KeyError:
            total -= 1
    return total


def raise_through_calls(n: int) -> object:
    total = 0
    for i in range(n):
        try:
            total += _middle(i)
        except Miss as error:
            total -= error.args[0]
    return total


def finally_and_reraise(n: int) -> object:
    total = 0
    for i in range(n):
        try:
            try:
                _attempt(i)
            except Miss as error:
                if i & 1:
                    raise
                raise ValueError(i) from error
            finally:
                total += 1
        except (Miss, ValueError):
            total += 2
    return total


def assertions(n: int) -> object:
    total = 0
    for i in range(n):
        try:
            assert i & 15, "a multiple"
        except AssertionError:
            total += 1
    return total


class Scope:
    depth = 0

    def __enter__(self) -> "Scope":
        self.depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


def with_class(n: int) -> object:
    scope, total = Scope(), 0
    for _ in range(n):
        with scope as entered:
            total += entered.depth
    return total


def with_lock(n: int) -> object:
    lock, total = threading.RLock(), 0
    for i in range(n):
        with lock:
            total += i
    return total


def with_suppress(n: int) -> object:
    total = 0
    for i in range(n):
        with contextlib.suppress(Miss):
            total += _attempt(i)
    return total


@contextlib.contextmanager
def _doubled(i: int) -> Iterator[int]:
    yield 2 * i


def with_generator(n: int) -> object:
    total = 0
    for i in range(n):
        with _doubled(i) as value:
            total += value
    return total
