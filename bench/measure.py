"""Times one program on each way of running it."""

import dataclasses
import json
import os
import re
import statistics
from collections.abc import Sequence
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

    def __init__(self, program: Program, folder: Path) -> None:
        self._report = folder / "settled.json"
        self.variables = {} if program.slicing is None else {
            "BENCH_LOOPS": str(folder / "loops.json"),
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
    settling = {"TIERUP_WAIT": "on", "TIERUP_WARM_START": "off", **slices.settling}
    return {"TIERUP_MODE": column.mode, "PYTHON_JIT": "1" * column.has_cpython_jit,
            **slices.variables, **(settling if column.is_settled else {})}


def _run(sandbox: Sandbox, program: Program, column: Column, slices: _Slices) -> Result:
    variables = _variables(column, slices) | outside_variables(program.packages, program.checkouts)
    runner = column.interpreter
    if program.is_hosted:
        runner = str(STOCK_LUA / "per_request")
        variables["LD_LIBRARY_PATH"] = str(DROP_IN_LUA if column.is_client else STOCK_LUA)
    result = sandbox.measure([runner, *program.arguments], environment=variables,
                             cwd=program.folder, timeout=TIMEOUT_SECONDS)
    if program.unstable_output:
        stable = re.sub(program.unstable_output, "", result.stdout)
        result = dataclasses.replace(result, stdout=stable)
    return result


def measure(program: Program, columns: Sequence[Column], runs: int) -> dict[Column, Cell]:
    """Runs stock and then each column in turn, `runs` times, so that drift touches all alike."""
    stock = stock_column(program.language)
    cells = {column: Cell() for column in (stock, *columns)}
    with ExitStack() as sandboxes:
        home = sandboxes.enter_context(Sandbox())
        slices = _Slices(program, home.folder)
        if program.slicing:
            # The first run sizes the work for the others.
            _run(home, program, stock, slices)
        warm = {}
        for column in columns:
            if column.warm_daemon_flags is not None:
                warm[column] = sandboxes.enter_context(Sandbox())
                warm[column].start_daemon(column.warm_daemon_flags)
                if not column.is_settled:
                    _run(warm[column], program, column, slices)
                    daemon.wait_until_idle(warm[column])
                    cells[column].warming_seconds = daemon.cpu_seconds(warm[column])

        expected = None
        for _ in range(runs):
            for column, cell in cells.items():
                if cell.failure or cells[stock].failure:
                    continue
                with Sandbox() as fresh:
                    sandbox = warm.get(column, fresh)
                    before = daemon.cpu_seconds(sandbox)
                    result = _run(sandbox, program, column, slices)
                    if column in warm:
                        daemon.wait_until_idle(sandbox)
                    cell.daemon_seconds.append(daemon.cpu_seconds(sandbox) - before)
                expected = expected or result
                cell.seconds.append(result.seconds)
                cell.peak_mib = max(cell.peak_mib, result.peak_mib or 0)
                if result.status != 0:
                    cell.failure = f"{describe_status(result.status)}\n{result.stderr.strip()}"
                else:
                    cell.failure = difference(expected, result)
                    if program.slicing:
                        cell.settled_seconds.append(slices.take_settled_seconds())
                if column.compiles and not cell.failure:
                    cell.warning = cell.warning or jit_fault(result)
    return cells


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
