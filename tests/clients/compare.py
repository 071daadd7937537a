"""Checks that a program behaves under its client as under stock, and that native code ran."""

import argparse
import signal
import sys
import time
from pathlib import Path

from tests.clients.shared_daemon import sandbox_with_daemon
from tests.clients.support import WAITING
from tools.languages import BY_SUFFIX, Language
from tools.sandbox import Command, Process, Sandbox, has_ended
from tools.verdict import difference, jit_fault

# Outside eager mode, a short program can end before its code arrives. So after a free run, it is
# run in slow motion, with longer and longer pauses in which the daemon catches up.
PAUSES = (0, 0.002, 0.01, 0.05)
SLICE_SECONDS = 0.0002
MAX_SLICES = 200


def run_in_slices(process: Process, pause: float) -> None:
    for _ in range(MAX_SLICES if pause else 0):
        if has_ended(process, SLICE_SECONDS):
            return
        process.send_signal(signal.SIGSTOP)
        time.sleep(pause)
        process.send_signal(signal.SIGCONT)


def find_fault(sandbox: Sandbox, language: Language, arguments: Command, mode: str) -> str | None:
    stock = sandbox.run([language.stock, *arguments])
    if not stock.stdout:
        return f"{language.stock} prints nothing to compare with\n{stock.stderr}"
    # A busy scheduler can give the program all the time that it needs in one slice.
    tries = [*((pause, {}) for pause in PAUSES), (0, WAITING)]
    for pause, variables in tries[:1] if mode == "eager" else tries:
        result = sandbox.run(
            [language.client, *arguments], environment={"TIERUP_MODE": mode, **variables},
            timeout=300, meanwhile=lambda process: run_in_slices(process, pause))
        print(f"pauses of {pause} s, {variables}: {result.stats}")
        if fault := difference(stock, result):
            return fault
        if result.stats.get("native_entries") != 0 or result.stats["compile_failures"] > 0:
            break
    return jit_fault(result)


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.clients.compare", description=__doc__)
    parser.add_argument("--mode", choices=["on", "eager"], default="eager")
    parser.add_argument("program", type=Path)
    parser.add_argument("arguments", nargs="*")
    options = parser.parse_args()
    if options.program.suffix not in BY_SUFFIX:
        parser.error(f"the program's name must end in {' or '.join(BY_SUFFIX)}")
    arguments = [options.program.absolute(), *options.arguments]
    with sandbox_with_daemon() as sandbox:
        return find_fault(sandbox, BY_SUFFIX[options.program.suffix], arguments, options.mode)


if __name__ == "__main__":
    sys.exit(main())
