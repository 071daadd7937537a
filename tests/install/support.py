"""What the tests of the installed product share."""

import re
import shutil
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
# Some of the packages whose code it has: from archives named by path or by -l, and from headers.
IN_DAEMON = ("llvm-22-dev", "libgrpc-dev", "libabsl-dev", "libre2-dev", "libssl-dev",
             "libcli11-dev", "nlohmann-json3-dev")
_cache = (BUILD / "CMakeCache.txt").read_text()
can_package = unittest.skipUnless(
    shutil.which("dpkg-shlibdeps") and "CMAKE_GENERATOR:INTERNAL=Ninja\n" in _cache
    and "LLVM_DIR:PATH=/usr/" in _cache, "packages need Ninja and Debian's toolchain")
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
        """Neither an installed Tierup nor a supported Python is found there any more."""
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

    def assert_has_notices(self, folder: Path, *names: str) -> None:
        for name in names:
            text = (folder / name / "copyright").read_text()
            self.assertIn("copyright", text.lower())
            for licence in re.findall(r"common-licenses/(?:Apache-2.0|GPL-3)", text):
                self.assertIn("Version", (folder / licence).read_text())
