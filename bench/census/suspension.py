"""Iterators, generators and coroutines."""

import asyncio
import types
from collections.abc import AsyncIterator, Coroutine, Generator, Iterator
from typing import Any


def _count(n: int) -> Iterator[int]:
    for i in range(n):
        yield i


def generator_loop(n: int) -> object:
    total = 0
    for i in _count(n):
        total += i
    return total


def generator_drained_by_c(n: int) -> object:
    return sum(_count(n))


def abandoned_generators(n: int) -> object:
    total = 0
    for _ in range(n):
        total += next(_count(3))
    return total


def genexpr_builtins(n: int) -> object:
    row, total = [3, 1, 4, 1, 5], 0
    for i in range(n):
        total += sum(x * i for x in row) + any(x > 4 for x in row)
        total += len(",".join(str(x) for x in row))
    return total


def _accumulate() -> Generator[int, int, None]:
    total = 0
    while True:
        try:
            total += yield total
        except KeyError:
            total -= 1


def _delegate() -> Generator[int, int, None]:
    yield from _accumulate()


def send_and_throw(n: int) -> object:
    running = _delegate()
    total = next(running)
    for i in range(n):
        total = running.send(i) if i & 7 else running.throw(KeyError(i))
    return total


def _walk(depth: int) -> Iterator[int]:
    if depth:
        yield from _walk(depth - 1)
        yield depth
        yield from _walk(depth - 1)


def recursive_generators(n: int) -> object:
    return sum(value for _ in range(n) for value in _walk(7))


class Countdown:
    def __init__(self, left: int) -> None:
        self.left = left

    def __iter__(self) -> "Countdown":
        return self

    def __next__(self) -> int:
        if self.left == 0:
            raise StopIteration
        self.left -= 1
        return self.left


def iterator_class(n: int) -> object:
    total = 0
    for _ in range(n):
        for value in Countdown(8):
            total += value
    return total


def _finish(coroutine: Coroutine[Any, Any, object]) -> object:
    try:
        while True:
            coroutine.send(None)
    except StopIteration as end:
        return end.value


async def _fibonacci(k: int) -> int:
    return k if k < 2 else await _fibonacci(k - 1) + await _fibonacci(k - 2)


def awaits(n: int) -> object:
    return [_finish(_fibonacci(10)) for _ in range(n)][-1]


@types.coroutine
def _pause() -> Generator[None, None, None]:
    yield


async def _ticks(n: int) -> AsyncIterator[int]:
    for i in range(n):
        if i & 7 == 0:
            await _pause()
        yield i


def async_for(n: int) -> object:
    async def consume() -> int:
        total = 0
        for _ in range(n):
            async for tick in _ticks(16):
                total += tick
        return total

    return _finish(consume())


class Session:
    async def __aenter__(self) -> int:
        return 1

    async def __aexit__(self, *_: object) -> None:
        await _pause()


def async_with(n: int) -> object:
    async def use() -> int:
        total = 0
        for _ in range(n):
            async with Session() as one:
                total += one
        return total

    return _finish(use())


def asyncio_tasks(n: int) -> object:
    async def job(i: int) -> int:
        await asyncio.sleep(0)
        return i

    async def run() -> int:
        return sum([sum(await asyncio.gather(job(i), job(1))) for i in range(n)])

    return asyncio.run(run())
