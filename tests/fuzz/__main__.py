"""Compares a client in eager mode with its stock interpreter on random programs."""

import argparse
import collections
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.clients.support import EAGER, OFF
from tests.fuzz.generator import generate, twin_of
from tests.fuzz.shrink import shrink
from tools.languages import LANGUAGES, LUA, Language
from tools.sandbox import ROOT, Result, Sandbox
from tools.verdict import describe_status, difference, jit_fault, memory_fault

REGION_MODES = ("hotcfg", "hottrace", "hotblock", "wholecfg")
# Each mode runs with and without forced exits.
SETTINGS = 2 * len(REGION_MODES)
# Each stretch of this many seeds gets new daemons, and its own choice of forced exits.
STRETCH = 100 * SETTINGS
# One program in this many starts warm: from the notes of its own first run, or of an edited twin.
WARM_PERIOD = 4
INVALID = "the program is not a valid test"
# Lua then has no credit after a collection, and a step is a whole cycle. It keeps a quarter of the
# pause and a byte of the minor multiplier, so both become 0.
COLLECT_ALWAYS = {
    "incremental": 'collectgarbage("incremental", 1, 0, 63)',
    "generational": 'collectgarbage("generational", 256)',
}
# Few programs allocate enough by themselves to leave malloc for the heap and its nursery.
JOIN_HEAP = "for _ = 1, 5000 do local _ = {} end"
# One Lua program in this many goes without it.
MALLOC_PERIOD = 5


@dataclass(frozen=True)
class Setup:
    """How programs are made and run. The rest depends on the seed alone, so that a failure comes
    back when its seed is run by itself."""
    language: Language
    extra_flags: Sequence[str]
    other_client: Path | None
    collector_mode: str | None

    def daemon_flags(self, seed: int) -> tuple[str, ...]:
        is_stressed, mode = divmod(seed % SETTINGS, len(REGION_MODES))
        stress = ("--stress-exit-seed", str(seed // STRETCH + 1)) if is_stressed else ()
        return ("--region-mode", REGION_MODES[mode], "--verify-each-pass", *stress,
                *self.extra_flags)

    def program(self, seed: int) -> str:
        # A large heap would take too long to collect so often.
        return generate(self.language, seed, without=("sizes",) if self.collector_mode else ())

    def client(self, seed: int) -> list[str]:
        command = [str(self.other_client or self.language.client)]
        if self.language == LUA and seed % MALLOC_PERIOD != 0:
            command += ["-e", JOIN_HEAP]
        if self.collector_mode:
            command += ["-e", f"{COLLECT_ALWAYS[self.collector_mode]} collectgarbage()"]
        return command

    @property
    def has_memory_limit(self) -> bool:
        return self.language.has_memory_limit and not self.other_client


def check(
    sandbox: Sandbox, setup: Setup, program: str, seed: int, stock_timeout: float = 30
) -> tuple[str | None, Result]:
    """What went wrong, if anything, and the last run."""
    language = setup.language
    arguments = [*language.harness, sandbox.write(f"program{language.suffix}", program).name]
    run = sandbox.measure if setup.has_memory_limit else sandbox.run
    stock = run([language.stock, *arguments], environment=OFF, timeout=stock_timeout)
    if stock.status != 0:
        return f"{INVALID}\n{describe_status(stock.status)}\n{stock.stderr}", stock
    starts_warm = seed // SETTINGS % WARM_PERIOD == 0
    variables = EAGER | {"TIERUP_WARM_START": "on" if starts_warm else "off"}
    command = [*setup.client(seed), *arguments]
    fault = None
    has_twin = starts_warm and seed // (SETTINGS * WARM_PERIOD) % 2 == 0
    if has_twin:
        sandbox.write(arguments[-1], twin_of(program, seed))
        result = sandbox.run(command, environment=variables, timeout=5)
        sandbox.write(arguments[-1], program)
        if result.status not in (0, 1, None):
            fault = f"its twin failed\n{describe_status(result.status)}\n{result.stderr}"
    for _ in range(2 if starts_warm and not has_twin else 1):
        if not fault:
            result = run(command, environment=variables, timeout=60)
            fault = difference(stock, result)
            if setup.has_memory_limit:
                fault = fault or memory_fault(stock, result)
    if fault:
        again = sandbox.run([language.stock, *arguments], environment=OFF)
        if unstable := difference(stock, again):
            return f"{INVALID}\ntwo runs of stock differ\n{unstable}", result
    return fault or jit_fault(result), result


class Campaign:
    def __init__(self, setup: Setup, save: Path) -> None:
        self._setup = setup
        self._save = save
        self._lock = threading.Lock()
        self._is_cancelled = False
        self._totals: collections.Counter[str] = collections.Counter()
        self._checked = 0
        self.failed: list[int] = []

    def run(self, seeds: range, jobs: int) -> None:
        batches = collections.defaultdict(list)
        for seed in seeds:
            batches[seed // STRETCH, seed % SETTINGS].append(seed)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for _ in pool.map(self._run_batch, batches.values()):
                    print(f"{self._checked} of {len(seeds)} programs, {len(self.failed)} failed",
                          flush=True)
            finally:
                self._is_cancelled = True
        print(", ".join(f"{name} {total}" for name, total in self._totals.items()))

    def _run_batch(self, seeds: list[int]) -> None:
        flags = self._setup.daemon_flags(seeds[0])
        with Sandbox() as sandbox:
            sandbox.start_daemon(flags)
            for seed in seeds:
                program = self._setup.program(seed)
                fault, result = check(sandbox, self._setup, program, seed)
                with self._lock:
                    if self._is_cancelled:
                        return
                    self._checked += 1
                    self._totals.update(result.stats)
                    if fault:
                        self.failed.append(seed)
                        name = f"{seed}{self._setup.language.suffix}"
                        file = save_program(self._save / name, program)
                        print(f"{file}, tierupd {' '.join(flags)}: {fault}\n", flush=True)


def save_program(file: Path, program: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(program)
    return file


def shrink_seed(setup: Setup, seed: int, save: Path) -> int:
    with Sandbox() as sandbox:
        sandbox.start_daemon(setup.daemon_flags(seed))

        def kind_of_fault(program: str) -> str:
            # A cut often leaves an endless loop, so stock gets little time.
            fault, _ = check(sandbox, setup, program, seed, stock_timeout=0.5)
            return (fault or "").partition("\n")[0]

        kind = kind_of_fault(setup.program(seed))
        if kind in ("", INVALID):
            sys.exit(f"fuzz: seed {seed}: {kind or 'the program does not fail'}")
        print(f"shrinking while: {kind}", flush=True)
        smallest = shrink(setup.program(seed), lambda program: kind_of_fault(program) == kind)
        file = save_program(save / f"{seed}.small{setup.language.suffix}", smallest)
        print(f"{smallest}\n{file}: {check(sandbox, setup, smallest, seed)[0]}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="default: 0")
    parser.add_argument("--count", type=int, default=1000, metavar="N", help="default: 1000")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument(
        "--save", type=Path, default=ROOT / "build" / "fuzz", metavar="DIR",
        help="where failing programs go (default: build/fuzz)")
    parser.add_argument(
        "--daemon", type=str.split, default=[], metavar="FLAGS",
        help="more flags for the daemon, written as --daemon='--peel-limit 50'")
    parser.add_argument(
        "--client", type=Path, metavar="PROGRAM",
        help="another build of the client, such as one with a sanitizer; its memory is not checked")
    parser.add_argument(
        "--collect-always", choices=COLLECT_ALWAYS,
        help="Lua: the client collects after every allocation, in this mode")
    parser.add_argument("--show", type=int, metavar="SEED", help="only print a seed's program")
    parser.add_argument("--shrink", type=int, metavar="SEED", help="make a failing program small")
    options = parser.parse_args()
    setup = Setup(LANGUAGES[options.language], options.daemon,
                  options.client and options.client.resolve(), options.collect_always)

    if options.count < 1 or options.jobs < 1 or options.first < 0:
        parser.error("--count and --jobs must be positive, and --first not negative")
    if options.collect_always and setup.language != LUA:
        parser.error("--collect-always is only for Lua")
    if options.show is not None:
        print(setup.program(options.show), end="")
        return 0
    if options.shrink is not None:
        return shrink_seed(setup, options.shrink, options.save)
    campaign = Campaign(setup, options.save)
    campaign.run(range(options.first, options.first + options.count), options.jobs)
    if campaign.failed:
        print("failing seeds:", *sorted(campaign.failed))
    return 1 if campaign.failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, FileNotFoundError) as error:
        sys.exit(f"fuzz: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
