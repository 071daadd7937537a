"""Runs a Lua script that meddles with its process, on stock and on the client."""

import dataclasses
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from tests.clients.support import WAITING, ClientTest
from tools.languages import LUA, PYTHON
from tools.sandbox import BIN, Command, Result
from tools.verdict import difference

BUILT = BIN.parent / "tests" / "guest"
CASES = Path(__file__).parent / "cases"
MARK = "native: "

# `new_loop` gives code that has never run. `run` makes it hot, and says whether it ended natively.
PRELUDE = f"""
package.cpath = "{BUILT}/?.so"
io.stdout:setvbuf("no")
local process = require "process"
local loops = 0
local function new_loop()
  loops = loops + 1
  return load(([[
    local is_native, sum, native = ..., 0, false
    for i = 1, 20000 do sum = sum + i %% %d; native = is_native(i == 20000) end
    return sum, native]]):format(loops + 2), "=loop")
end
local function report(name, native)
  if native then print("{MARK}" .. name) end
end
local function run(name, loop)
  local sum, native = (loop or new_loop())(process.is_native)
  print(name, sum)
  report(name, native)
end
local function in_child(body)
  if process.fork() == 0 then body(); os.exit(0) end
  process.reap(1)
end
local function read(path)
  local file <close> = assert(io.open(path))
  return file:read("a")
end
local function status(field) return read("/proc/self/status"):match(field .. ":%s*(%w+)") end
"""

# Everything that the client can be asked to write.
OUTPUTS = {"TIERUP_RECORD": "recording", "TIERUP_PERF_MAP": "on"}
# As for a host with TCMalloc, which keeps restartable sequences to itself.
OWN_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
# A run that cannot write its counters says so.
NO_STATS = {"TIERUP_STATS": ""}


def succeeds(command: Command) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


class GuestTest(ClientTest):
    language = LUA
    uses_shared_daemon = True

    def forget_relay(self) -> None:
        """The next run has to start one."""
        for relay in self.sandbox.folder.glob("tierup/relay-*.sock"):
            relay.unlink()

    def run_client(
        self, command: Command, environment: dict[str, str] | None = None
    ) -> tuple[Result, set[str]]:
        """Gives the run without its marks, and the names in those."""
        started = []
        result = self.sandbox.run(
            command, environment=WAITING | (environment or {}), meanwhile=started.append)
        Path(f"/tmp/perf-{started[0].pid}.map").unlink(missing_ok=True)
        lines = result.stdout.splitlines(keepends=True)
        native = {line.removeprefix(MARK).strip() for line in lines if line.startswith(MARK)}
        output = "".join(line for line in lines if not line.startswith(MARK))
        return dataclasses.replace(result, stdout=output), native

    def script(self, text: str) -> Path:
        return self.sandbox.write("script.lua", PRELUDE + text)

    def check(
        self,
        text: str,
        native: Iterable[str],
        environment: dict[str, str] | None = None,
        launcher: Sequence[str] = (),
    ) -> set[str]:
        """The script behaves as on stock, and these loops ran natively. Gives all that did."""
        script = self.script(text)
        stock = self.sandbox.run([*launcher, LUA.stock, script], environment=environment)
        self.assertEqual((stock.status, stock.stderr), (0, ""))
        result, ran = self.run_client([*launcher, LUA.client, script], environment)
        if fault := difference(stock, result):
            self.fail(fault)
        self.assertEqual(set(native) - ran, set())
        return ran

    def use_python(self) -> None:
        if not PYTHON.is_built:
            self.skipTest("the Python client is not built")
        self.language = PYTHON

    def check_python(self, name: str) -> None:
        self.use_python()
        self.assert_like_stock([CASES / name])
        self.forget_relay()
        self.assert_ran_natively(self.assert_like_stock([CASES / name], WAITING))
