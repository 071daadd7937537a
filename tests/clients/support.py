"""What the behaviour tests share."""

import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.clients.shared_daemon import sandbox_with_daemon
from tools.languages import Language
from tools.sandbox import Command, Process, Result, Sandbox
from tools.verdict import difference, jit_fault

EAGER = {"TIERUP_MODE": "eager"}
OFF = {"TIERUP_MODE": "off"}
# The default thresholds, with nothing left to timing.
WAITING = {"TIERUP_WAIT": "on", "TIERUP_WARM_START": "off"}
# What every client exports, for GDB's JIT interface.
GDB_SYMBOLS = {"__jit_debug_descriptor", "__jit_debug_register_code"}


def wait_until(condition: Callable[[], Any], what: str) -> Any:
    deadline = time.monotonic() + 120
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.005)
    return result


def wait_for_file(process: Process, path: Path) -> None:
    wait_until(lambda: path.exists() or process.poll() is not None, path.name)


class ClientTest(unittest.TestCase):
    language: Language
    uses_shared_daemon = False

    def setUp(self) -> None:
        self.sandbox = self.enterContext(
            sandbox_with_daemon() if self.uses_shared_daemon else Sandbox())

    def assert_like_stock(
        self, arguments: Command, environment: dict[str, str] | None = None, stdin: str = ""
    ) -> Result:
        stock, result = (
            self.sandbox.run([program, *arguments], environment=environment, stdin=stdin)
            for program in (self.language.stock, self.language.client))
        if fault := difference(stock, result):
            self.fail(fault)
        return result

    def assert_ran_natively(self, result: Result) -> None:
        if fault := jit_fault(result):
            self.fail(f"{fault}\n{result.stderr}")
