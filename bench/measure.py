"""Times one program on each way of running it."""

import dataclasses
import json
import os
import re
import shlex
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from bench import daemon
from bench.suites import Program
from tools.languages import DROP_IN_LUA, LANGUAGES, LUA, STOCK_LUA, Language
from tools.sandbox import ROOT, Result, Sandbox
from tools.verdict import describe_status, difference, jit_fault

SUPPORT = ROOT / "bench" / "support"
TIMEOUT_SECONDS = 600
START_UP_RUNS = 300
IMPORTS = "argparse, asyncio, dataclasses, decimal, email.message, json, logging, unittest"


@dataclass(frozen=True)
class Column:
    title: str
    interpreter: str
    mode: str = "on"
    # If set, all runs share a daemon with these flags, which has seen the program once and is
    # idle. If not, each run has fresh folders, and starts a daemon itself if it wants one.
    warm_daemon_flags: tuple[str, ...] | None = None
    has_cpython_jit: bool = False
    # Whether its figure is the CPU time of a program's last slices. The client then waits for each
    # reply, so that it has all its code by then, however busy the machine is.
    is_settled: bool = False
    # Whether the client waits for each reply and has no warm start, so that all runs get the same
    # code at the same steps.
    waits: bool = False
    # If set, it runs on this core, at once with the other columns, and its time is CPU time.
    core: int | None = None

    @property
    def is_client(self) -> bool:
        return any(self.interpreter == language.client for language in LANGUAGES.values())

    @property
    def compiles(self) -> bool:
        return self.is_client and self.mode != "off"


def stock_column(language: Language) -> Column:
    return Column(os.path.basename(language.stock), language.stock)


def columns_of(language: Language) -> list[Column]:
    next_python = os.environ.get("TIERUP_PEER_PYTHON") or "python3.15"
    peers = [Column("luajit", "luajit")] if language == LUA else [
        Column("3.15-jit", next_python, has_cpython_jit=True), Column("pypy3", "pypy3")]
    return [
        Column("cold", language.client),
        Column("warm", language.client, warm_daemon_flags=()),
        Column("settled", language.client, warm_daemon_flags=(), is_settled=True),
        Column("off", language.client, mode="off"),
        *peers,
    ]


@dataclass
class Cell:
    """The runs of one program in one column."""
    seconds: list[float] = field(default_factory=list)
    # Of a sliced program: the CPU seconds that one loop takes in its last slices.
    settled_seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0
    # The CPU seconds of the daemon and its workers: for the run that warms a shared
    # daemon, and for each of the others. A shared daemon's include what it does afterwards.
    warming_seconds: float | None = None
    daemon_seconds: list[float] = field(default_factory=list)
    # Why the runs do not count.
    failure: str | None = None
    # Why they count, but may not measure the compiler.
    warning: str | None = None


class _Slices:
    """The files through which bench/support/pyperf.py gets its work and reports its times."""

    def __init__(self, program: Program, shared: Path, own: Path) -> None:
        self._report = own / "settled.json"
        self.variables = {} if program.slicing is None else {
            "BENCH_LOOPS": str(shared / "loops.json"),
            "BENCH_SETTLED": str(self._report),
            "BENCH_SLICES": str(program.slicing.count),
            "BENCH_SLICE_SECONDS": str(program.slicing.seconds),
        }
        self.settling = {} if program.slicing is None else {
            "BENCH_SLICES": str(program.slicing.settled_count)}

    def take_settled_seconds(self) -> float:
        """Of the last run; the mean, if the program has several benchmarks."""
        seconds = statistics.geometric_mean(json.loads(self._report.read_text()).values())
        self._report.unlink()
        return seconds


def outside_variables(packages: Path | None, checkouts: Path | None = None) -> dict[str, str]:
    """What lets a driver find the code that it drives."""
    return {
        "BENCH_PACKAGES": str(packages or ""),
        "BENCH_CHECKOUTS": str(checkouts or ""),
        "LUA_PATH": f"{SUPPORT}/?.lua;;",
        "PYTHONPATH": ":".join(str(each) for each in (SUPPORT, packages) if each),
        "PYTHONHASHSEED": "0",
    }


def _variables(column: Column, slices: _Slices) -> dict[str, str]:
    waiting = {"TIERUP_WAIT": "on", "TIERUP_WARM_START": "off"}
    return {"TIERUP_MODE": column.mode, "PYTHON_JIT": "1" * column.has_cpython_jit,
            **slices.variables, **(waiting if column.waits or column.is_settled else {}),
            **(slices.settling if column.is_settled else {})}


def _run(sandbox: Sandbox, program: Program, column: Column, slices: _Slices) -> Result:
    variables = _variables(column, slices) | outside_variables(program.packages, program.checkouts)
    command = [column.interpreter, *program.arguments]
    if program.is_hosted:
        command[0] = str(STOCK_LUA / "per_request")
        variables["LD_LIBRARY_PATH"] = str(DROP_IN_LUA if column.is_client else STOCK_LUA)
    times = sandbox.folder / "cpu-times"
    if column.core is not None:
        # The shell's clock has milliseconds.
        script = f'TIMEFORMAT="%3U %3S"; {{ time "$@" 2>&3; }} 3>&2 2>{shlex.quote(str(times))}'
        command = ["taskset", "--cpu-list", str(column.core), "bash", "-c", script, "-", *command]
    result = sandbox.measure(
        command, environment=variables, cwd=program.folder, timeout=TIMEOUT_SECONDS)
    if column.core is not None and result.status == 0:
        result = dataclasses.replace(result, seconds=sum(map(float, times.read_text().split())))
    if program.unstable_output:
        stable = re.sub(program.unstable_output, "", result.stdout)
        result = dataclasses.replace(result, stdout=stable)
    return result


class _Runs:
    """One program in one column."""

    def __init__(self, program: Program, column: Column, home: Path, stack: ExitStack) -> None:
        self.cell = Cell()
        self._program, self._column = program, column
        self._slices = _Slices(program, home, stack.enter_context(Sandbox()).folder)
        self._warm = None if column.warm_daemon_flags is None else stack.enter_context(Sandbox())

    def warm_up(self) -> None:
        if self._warm is not None:
            self._warm.start_daemon(self._column.warm_daemon_flags or ())
            if not self._column.is_settled:
                _run(self._warm, self._program, dataclasses.replace(self._column, core=None),
                     self._slices)
                daemon.wait_until_idle(self._warm)
                self.cell.warming_seconds = daemon.cpu_seconds(self._warm)

    def run(self) -> Result:
        with Sandbox() as fresh:
            sandbox = self._warm or fresh
            if self._column.core is not None and self._column.compiles and not self._warm:
                # One that the program started would share its core.
                fresh.start_daemon()
            before = daemon.cpu_seconds(sandbox)
            result = _run(sandbox, self._program, self._column, self._slices)
            if self._warm:
                daemon.wait_until_idle(sandbox)
            self.cell.daemon_seconds.append(daemon.cpu_seconds(sandbox) - before)
        return result

    def judge(self, result: Result, expected: Result) -> None:
        cell = self.cell
        cell.seconds.append(result.seconds)
        cell.peak_mib = max(cell.peak_mib, result.peak_mib or 0)
        if result.status != 0:
            cell.failure = f"{describe_status(result.status)}\n{result.stderr.strip()}"
        else:
            cell.failure = difference(expected, result)
            if self._program.slicing:
                cell.settled_seconds.append(self._slices.take_settled_seconds())
        if self._column.compiles and not cell.failure and self._program.family != "cliffs":
            cell.warning = cell.warning or jit_fault(result)


def measure(
    program: Program, stock: Column, columns: Sequence[Column], runs: int
) -> dict[Column, Cell]:
    """Runs stock and each column, `runs` times: in turn, so that drift touches all alike, or all at
    once if they have a core to share."""
    with ExitStack() as stack:
        home = stack.enter_context(Sandbox())
        every = {each: _Runs(program, each, home.folder, stack) for each in (stock, *columns)}
        if program.slicing:
            # The first run sizes the work for the others.
            _run(home, program, stock, _Slices(program, home.folder, home.folder))
        pool = stack.enter_context(ThreadPoolExecutor(1 if stock.core is None else len(every)))
        list(pool.map(_Runs.warm_up, every.values()))
        expected = None
        for _ in range(runs):
            chosen = [each for each in every.values()
                      if not (each.cell.failure or every[stock].cell.failure)]
            for each, result in zip(chosen, pool.map(_Runs.run, chosen)):
                expected = expected or result
                each.judge(result, expected)
    return {column: each.cell for column, each in every.items()}


def measure_start_up(language: Language, interpreters: Sequence[str]) -> dict[str, float]:
    """The median seconds that each takes for a script that never gets hot."""
    seconds: dict[str, list[float]] = {interpreter: [] for interpreter in interpreters}
    with Sandbox() as sandbox:
        imports = "" if language == LUA else f"import {IMPORTS}\n"
        script = sandbox.write(f"hello{language.suffix}", f"{imports}print('hello')")
        for _ in range(START_UP_RUNS // (10 if imports else 1)):
            for interpreter, samples in seconds.items():
                result = sandbox.run([interpreter, script], environment={"TIERUP_STATS": ""})
                if result.stdout != "hello\n":
                    raise RuntimeError(f"{interpreter} cannot run a script:\n{result.stderr}")
                samples.append(result.seconds)
    return {interpreter: statistics.median(samples) for interpreter, samples in seconds.items()}
