"""Compares a client in eager mode with its stock interpreter on random programs."""

import argparse
import collections
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.clients.support import EAGER, OFF
from tests.fuzz.generator import generate, twin_of
from tests.fuzz.shrink import shrink
from tools.languages import LANGUAGES, Language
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


def daemon_flags(seed: int) -> tuple[str, ...]:
    """Depends on the seed alone, so that a failure comes back when its seed is run by itself."""
    is_stressed, mode = divmod(seed % SETTINGS, len(REGION_MODES))
    stress = ("--stress-exit-seed", str(seed // STRETCH + 1)) if is_stressed else ()
    return ("--region-mode", REGION_MODES[mode], "--verify-each-pass", *stress)


def check(
    sandbox: Sandbox, language: Language, program: str, seed: int, stock_timeout: float = 30
) -> tuple[str | None, Result]:
    """What went wrong, if anything, and the last run."""
    arguments = [*language.harness, sandbox.write(f"program{language.suffix}", program).name]
    run = sandbox.measure if language.has_memory_limit else sandbox.run
    stock = run([language.stock, *arguments], environment=OFF, timeout=stock_timeout)
    if stock.status != 0:
        return f"{INVALID}\n{describe_status(stock.status)}\n{stock.stderr}", stock
    starts_warm = seed // SETTINGS % WARM_PERIOD == 0
    variables = EAGER | {"TIERUP_WARM_START": "on" if starts_warm else "off"}
    fault = None
    has_twin = starts_warm and seed // (SETTINGS * WARM_PERIOD) % 2 == 0
    if has_twin:
        sandbox.write(arguments[-1], twin_of(program, seed))
        result = sandbox.run([language.client, *arguments], environment=variables, timeout=5)
        sandbox.write(arguments[-1], program)
        if result.status not in (0, 1, None):
            fault = f"its twin failed\n{describe_status(result.status)}\n{result.stderr}"
    for _ in range(2 if starts_warm and not has_twin else 1):
        if not fault:
            result = run([language.client, *arguments], environment=variables, timeout=60)
            fault = difference(stock, result)
            if language.has_memory_limit:
                fault = fault or memory_fault(stock, result)
    if fault:
        again = sandbox.run([language.stock, *arguments], environment=OFF)
        if unstable := difference(stock, again):
            return f"{INVALID}\ntwo runs of stock differ\n{unstable}", result
    return fault or jit_fault(result), result


class Campaign:
    def __init__(self, language: Language, save: Path, extra_flags: Sequence[str]) -> None:
        self._language = language
        self._save = save
        self._extra_flags = extra_flags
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
        flags = [*daemon_flags(seeds[0]), *self._extra_flags]
        with Sandbox() as sandbox:
            sandbox.start_daemon(flags)
            for seed in seeds:
                program = generate(self._language, seed)
                fault, result = check(sandbox, self._language, program, seed)
                with self._lock:
                    if self._is_cancelled:
                        return
                    self._checked += 1
                    self._totals.update(result.stats)
                    if fault:
                        self.failed.append(seed)
                        file = save_program(self._save / f"{seed}{self._language.suffix}", program)
                        print(f"{file}, tierupd {' '.join(flags)}: {fault}\n", flush=True)


def save_program(file: Path, program: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(program)
    return file


def shrink_seed(language: Language, seed: int, save: Path, extra_flags: Sequence[str]) -> int:
    with Sandbox() as sandbox:
        sandbox.start_daemon([*daemon_flags(seed), *extra_flags])

        def kind_of_fault(program: str) -> str:
            # A cut often leaves an endless loop, so stock gets little time.
            fault, _ = check(sandbox, language, program, seed, stock_timeout=0.5)
            return (fault or "").partition("\n")[0]

        kind = kind_of_fault(generate(language, seed))
        if kind in ("", INVALID):
            sys.exit(f"fuzz: seed {seed}: {kind or 'the program does not fail'}")
        print(f"shrinking while: {kind}", flush=True)
        smallest = shrink(generate(language, seed), lambda program: kind_of_fault(program) == kind)
        file = save_program(save / f"{seed}.small{language.suffix}", smallest)
        print(f"{smallest}\n{file}: {check(sandbox, language, smallest, seed)[0]}")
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
    parser.add_argument("--show", type=int, metavar="SEED", help="only print a seed's program")
    parser.add_argument("--shrink", type=int, metavar="SEED", help="make a failing program small")
    options = parser.parse_args()
    language = LANGUAGES[options.language]

    if options.count < 1 or options.jobs < 1 or options.first < 0:
        parser.error("--count and --jobs must be positive, and --first not negative")
    if options.show is not None:
        print(generate(language, options.show), end="")
        return 0
    if options.shrink is not None:
        return shrink_seed(language, options.shrink, options.save, options.daemon)
    campaign = Campaign(language, options.save, options.daemon)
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
