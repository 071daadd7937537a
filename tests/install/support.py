"""What the tests of the installed product share."""

import unittest
from pathlib import Path

from tests.clients.support import EAGER
from tests.lua.support import HOT_LOOP as LUA_LOOP
from tests.python.support import HOT_LOOP as PYTHON_LOOP
from tools.languages import LUA, PYTHON
from tools.sandbox import BIN, Command, Result, Sandbox
from tools.verdict import difference, jit_fault

BUILD = BIN.parent
DAEMON_PROGRAMS = {"tierup", "tierupd", "tierup-relay", "tierup-worker"}
needs_python = unittest.skipUnless(PYTHON.is_built, "the Python client is not built")


class InstallTest(unittest.TestCase):
    def setUp(self) -> None:
        self.sandbox = self.enterContext(Sandbox())

    def succeed(self, command: Command, **environment: str) -> Result:
        result = self.sandbox.run(command, environment=environment, timeout=840)
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        return result

    def install(self, prefix: Path, *components: str) -> Path:
        for component in components:
            self.succeed(["cmake", "--install", BUILD, "--prefix", prefix,
                          "--component", component])
        return prefix

    def hide_programs_on_path(self) -> None:
        """Neither an installed Tierup nor a Python 3.14 is found there any more."""
        self.sandbox.environment["PATH"] = str(self.sandbox.folder / "path")

    def assert_compiles_lua(self, *command: str | Path) -> None:
        self._assert_compiles(command, LUA.stock, ["-e", LUA_LOOP])

    def assert_compiles_python(self, *command: str | Path) -> None:
        self._assert_compiles(command, PYTHON.stock, ["-c", PYTHON_LOOP])

    def _assert_compiles(self, command: Command, stock: str, arguments: Command) -> None:
        result = self.sandbox.run([*command, *arguments], environment=EAGER)
        with Sandbox() as plain:
            self.assertIsNone(difference(plain.run([stock, *arguments]), result))
        self.assertIsNone(jit_fault(result))

    def assert_services_are_from(self, prefix: Path) -> None:
        running = {Path(f"/proc/{pid}/exe").readlink() for pid in self.sandbox.processes()}
        self.assertEqual(running, {prefix / "bin" / "tierupd", prefix / "bin" / "tierup-relay"})
