"""Checks that a program behaves under its client as under stock, and that native code ran."""

import argparse
import sys
from pathlib import Path

from tests.clients.shared_daemon import sandbox_with_daemon
from tests.clients.support import WAITING
from tools.languages import BY_SUFFIX, Language
from tools.sandbox import Command, Sandbox
from tools.verdict import compile_fault, difference, jit_fault


def find_fault(
    sandbox: Sandbox, language: Language, arguments: Command, mode: str, timeout: float,
    is_quick: bool,
) -> str | None:
    stock = sandbox.run([language.stock, *arguments], timeout=timeout)
    if not stock.stdout:
        return f"{language.stock} prints nothing to compare with\n{stock.stderr}"
    # A short program that does not wait may end before it has code, so the last run waits.
    # The first tier comes first, since a daemon that has optimized code sends that.
    runs = [{"TIERUP_TIER": "first"}, {}] if mode == "eager" else [{}, WAITING]
    for variables in runs[:1] if is_quick else runs:
        result = sandbox.run([language.client, *arguments],
                             environment={"TIERUP_MODE": mode, **variables}, timeout=timeout)
        print(f"{variables}: {result.stats}")
        if fault := difference(stock, result) or compile_fault(result):
            return fault
    return jit_fault(result)


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.clients.compare", description=__doc__)
    parser.add_argument("--mode", choices=["on", "eager"], default="eager")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="of each run")
    parser.add_argument("--first-tier-only", action="store_true", help="in eager mode")
    parser.add_argument("program", type=Path)
    parser.add_argument("arguments", nargs="*")
    options = parser.parse_args()
    if options.program.suffix not in BY_SUFFIX:
        parser.error(f"the program's name must end in {' or '.join(BY_SUFFIX)}")
    arguments = [options.program.absolute(), *options.arguments]
    with sandbox_with_daemon() as sandbox:
        return find_fault(sandbox, BY_SUFFIX[options.program.suffix], arguments, options.mode,
                          options.timeout, options.first_tier_only and options.mode == "eager")


if __name__ == "__main__":
    sys.exit(main())
