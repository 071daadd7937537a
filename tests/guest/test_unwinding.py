"""Exceptions, thread exits and debuggers get past native frames."""

import re
import signal
import subprocess

from tests.clients.support import WAITING
from tests.guest.support import BUILT, GuestTest
from tools.languages import DROP_IN_LUA, LUA, PYTHON, STOCK_LUA
from tools.sandbox import BIN, Command

# `deep(last)` calls `last(true)` from under two native frames, at the end of a hot loop.
DEEP = """
local function deep(last)
  local function inner(depth, is_last)
    if depth > 0 then return 1 + inner(depth - 1, is_last) end
    report("deep", process.is_native(is_last))
    last(is_last)
    return 0
  end
  return function()
    for i = 1, 20000 do inner(20, i == 20000) end
    print "went on"
  end
end
"""

CHANGING_TYPE = """
local values, sum = {}, 0
for i = 1, 20000 do values[i] = i end
values[20000] = "1"
for i = 1, 20000 do sum = sum + values[i] end
"""


class Unwinding(GuestTest):
    def test_hosts(self) -> None:
        for host in ("host_throws", "host_thread_exits"):
            stock = self.sandbox.run(
                [BUILT / host], environment={"LD_LIBRARY_PATH": str(STOCK_LUA)})
            self.assertEqual(stock.status, 0)
            for timing in ({}, WAITING):
                with self.subTest(host, timing=timing):
                    result = self.sandbox.run([BUILT / host], environment={
                        "LD_LIBRARY_PATH": str(DROP_IN_LUA), **timing})
                    self.assertEqual((result.status, result.stdout), (0, stock.stdout))
            self.assert_ran_natively(result)

    def test_an_unwinder_that_is_loaded_after_the_code(self) -> None:
        self.check(DEEP + """
            local unwinding
            local loop = deep(function(is_last) return unwinding and unwinding.throw(is_last) end)
            local is_native = process.is_native
            process.is_native = function() end
            loop()
            print(read("/proc/self/maps"):find("libgcc_s"))
            process.is_native, unwinding = is_native, require "unwinding"
            unwinding.catch(loop)""", ["deep"])

    def test_an_unwinder_that_is_linked_statically(self) -> None:
        self.check(DEEP + """
            local unwinding = require "unwinding-static"
            unwinding.catch(deep(unwinding.throw))""", ["deep"])

    def test_thread_exit(self) -> None:
        self.check(DEEP + """
            local unwinding = require "unwinding"
            unwinding.in_thread(deep(unwinding.exit_thread))
            run "afterwards"
            """, ["deep", "afterwards"])

    def test_the_clients_own_calls_are_no_cancellation_points(self) -> None:
        self.check("""
            local unwinding = require "unwinding"
            local loop, sum, native = new_loop()
            process.is_native(true)
            unwinding.in_thread(function()
              unwinding.request_cancellation(true)
              sum, native = loop(process.is_native)
              unwinding.test_cancellation(true)
              sum = "not cancelled"
            end)
            print(sum)
            report("loop", native)""", ["loop"], {"TIERUP_RECORD": "recording"})

    def test_code_that_was_freed_and_reused(self) -> None:
        ran = self.check(DEEP + """
            local unwinding = require "unwinding"
            for _ = 1, 30 do run "churn"; collectgarbage() end
            unwinding.catch(deep(unwinding.throw))""", ["churn"], {"TIERUP_CODE_LIMIT_KB": "64"})
        self.assertIn("deep", ran)


class Debugger(GuestTest):
    def gdb(self, *arguments: str) -> str:
        return self.sandbox.run(["gdb", "-nx", "-batch", *arguments], environment=WAITING).stdout

    def assert_whole(self, backtrace: str, name: str, bottom: str) -> None:
        frames = "\n".join(line for line in backtrace.splitlines() if line.startswith("#"))
        self.assertRegex(frames, re.compile(rf"{name}.* at \d+ \(\)$.*{bottom}", re.M | re.S))

    def stopping_lua(self, program: str, start: str = "") -> Command:
        return [program, self.script(start + DEEP + f"""
            deep(function(is_last) process.raise(is_last and {signal.SIGABRT.value} or 0) end)()
            """)]

    def test_a_stripped_program_and_its_core_dump(self) -> None:
        stripped = self.sandbox.folder / "stripped"
        subprocess.run(["strip", "-o", stripped, LUA.client], check=True)
        self.sandbox.environment["PATH"] += f":{BIN}"
        live = self.gdb("-ex", "run", "-ex", "bt", "-ex", "generate-core-file core", "--args",
                        *self.stopping_lua(stripped))
        for backtrace in (live, self.gdb("-ex", "bt", stripped, "core")):
            self.assert_whole(backtrace, r"script\.lua", "lua_pcallk")
        # GDB writes out all that is mapped, touched or not.
        self.assertLess((self.sandbox.folder / "core").stat().st_size, 128 << 20)

    def test_a_program_with_threads(self) -> None:
        command = self.stopping_lua(LUA.client, "process.start_thread()")
        self.assert_whole(self.gdb("-ex", "run", "-ex", "bt", "--args", *command),
                          r"script\.lua", "lua_pcallk")

    def test_the_exit_routine(self) -> None:
        self.assert_whole(
            self.gdb("-ex", "break tierupHandleExit", "-ex", "run", "-ex", "bt", "--args",
                     LUA.client, self.script(CHANGING_TYPE)),
            r"tierupExitRoutine.*script\.lua", "main")

    def test_python(self) -> None:
        if not PYTHON.is_built:
            self.skipTest("the Python client is not built")
        script = self.sandbox.write("script.py", f"""import os
def spin(kill, pid):
    for i in range(300_000):
        total = 0
        for j in range(20):
            total += j
        kill(pid, i // 299_999 * {signal.SIGABRT.value})
spin(os.kill, os.getpid())""")
        self.assert_whole(self.gdb("-ex", "run", "-ex", "bt", "--args", PYTHON.client, script),
                          "spin", "Py_RunMain")
