"""Stands in for the package pyperf, and runs a fixed amount of work in slices, in this process.

BENCH_LOOPS names a JSON file with the loops that each benchmark does in a slice. A run that finds
no such file writes it, so that a slice of all the benchmarks takes BENCH_SLICE_SECONDS. Any other
run does BENCH_SLICES slices, and writes to BENCH_SETTLED the CPU seconds of one loop, taken from
the fastest slice of the second half.
"""

import argparse
import atexit
import json
import os
import sys
import time
from typing import Any, Callable, Optional

perf_counter = time.perf_counter


def python_implementation() -> str:
    return sys.implementation.name


def _save(variable: str, content: object) -> None:
    with open(os.environ[variable], "w", encoding="utf-8") as file:
        json.dump(content, file)


class Runner:
    def __init__(self, **_: object) -> None:
        self.argparser = argparse.ArgumentParser()
        self.metadata: dict[str, object] = {}
        self.args: Optional[argparse.Namespace] = None
        self._slice_seconds = float(os.environ["BENCH_SLICE_SECONDS"])
        self._loops: dict[str, int] = {}
        self._seconds_per_loop: dict[str, float] = {}
        if os.path.exists(os.environ["BENCH_LOOPS"]):
            with open(os.environ["BENCH_LOOPS"], encoding="utf-8") as file:
                self._loops = json.load(file)

    def parse_args(self) -> argparse.Namespace:
        self.args = self.args or self.argparser.parse_args()
        return self.args

    def bench_time_func(
        self, name: str, function: Callable[..., object], *arguments: object, **_: object
    ) -> None:
        def seconds_for(loops: int) -> float:
            start = time.process_time()
            function(loops, *arguments)
            return time.process_time() - start

        if not self._seconds_per_loop:
            atexit.register(self._save_results)
        if self._loops:
            loops = self._loops[name]
            slices = [seconds_for(loops) for _ in range(int(os.environ["BENCH_SLICES"]))]
            seconds = min(slices[len(slices) // 2:])
        else:
            loops = 1
            while (seconds := seconds_for(loops)) < self._slice_seconds / 4:
                loops *= 3
        self._seconds_per_loop[name] = seconds / loops

    def bench_func(
        self, name: str, function: Callable[..., object], *arguments: object, **_: object
    ) -> None:
        def repeat(loops: int) -> None:
            for _ in range(loops):
                function(*arguments)

        self.bench_time_func(name, repeat)

    def bench_async_func(
        self, name: str, function: Callable[..., Any], *arguments: object, **_: object
    ) -> None:
        import asyncio

        self.bench_func(name, lambda: asyncio.run(function(*arguments)))

    def _save_results(self) -> None:
        if self._loops:
            _save("BENCH_SETTLED", self._seconds_per_loop)
        else:
            share = self._slice_seconds / len(self._seconds_per_loop)
            _save("BENCH_LOOPS", {name: max(1, round(share / seconds))
                                  for name, seconds in self._seconds_per_loop.items()})
