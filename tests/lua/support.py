"""What the behaviour tests share."""

import time
import unittest
from collections.abc import Callable
from pathlib import Path

from tools.sandbox import STOCK_LUA, TIERUP_LUA, Command, Process, Result, Sandbox
from tools.verdict import difference, jit_fault

EAGER = {"TIERUP_MODE": "eager"}

HOT_LOOP = """
local function weigh(i) return i % 7 * 0.5 end
local sum = 0.0
for i = 1, 200000 do sum = sum + weigh(i) end
print(sum)
"""

# A script calls `reached(name)` to tell the test how far it is.
REACHED = 'local function reached(name) assert(io.open(name, "w")):close() end\n'


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.005)


def wait_for_file(process: Process, path: Path) -> None:
    wait_until(lambda: path.exists() or process.poll() is not None, path.name)


class LuaTest(unittest.TestCase):
    def make_sandbox(self) -> Sandbox:
        return Sandbox()

    def setUp(self) -> None:
        self.sandbox = self.enterContext(self.make_sandbox())

    def assert_like_stock(
        self, arguments: Command, environment: dict[str, str] | None = None, stdin: str = ""
    ) -> Result:
        stock, result = (
            self.sandbox.run([lua, *arguments], environment=environment, stdin=stdin)
            for lua in (STOCK_LUA, TIERUP_LUA))
        if fault := difference(stock, result):
            self.fail(fault)
        return result

    def assert_ran_natively(self, result: Result) -> None:
        if fault := jit_fault(result):
            self.fail(f"{fault}\n{result.stderr}")
