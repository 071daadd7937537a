"""`cmake --install` gives working commands and units under any prefix."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.clients.support import EAGER, wait_until
from tests.install.support import DAEMON_PROGRAMS, InstallTest, needs_python
from tests.python.support import HOT_LOOP as PYTHON_LOOP
from tools.languages import BUILT_PYTHONS, PYTHON


class PrefixTest(InstallTest):
    def setUp(self) -> None:
        super().setUp()
        # LD_PRELOAD and systemd each give some of these characters a meaning.
        self.prefix = self.sandbox.folder / "any prefix: 100%"
        self.bin = self.prefix / "bin"


class Commands(PrefixTest):
    def test_daemon_alone(self) -> None:
        self.install(self.prefix, "daemon")
        self.assertEqual({file.name for file in self.bin.iterdir()}, DAEMON_PROGRAMS)

    def test_help_and_version(self) -> None:
        self.install(self.prefix, "daemon", "lua")
        for name in (*DAEMON_PROGRAMS, "tierup-lua"):
            with self.subTest(name):
                self.assertIn(name, self.succeed([self.bin / name, "--help"]).stdout)
                self.assertRegex(self.succeed([self.bin / name, "--version"]).stdout,
                                 rf"^{name} \d+\.\d+\.\d+\n$")

    def test_lua_after_the_prefix_has_moved(self) -> None:
        moved = self.install(self.prefix, "daemon", "lua").rename(self.sandbox.folder / "moved")
        self.hide_programs_on_path()
        self.assert_compiles_lua(moved / "bin" / "tierup-lua")
        self.assert_services_are_from(moved)


@needs_python
class Python(PrefixTest):
    def setUp(self) -> None:
        super().setUp()
        self.install(self.prefix, "daemon", "python")
        self.hide_programs_on_path()
        self.packages = self.prefix / "lib" / "tierup" / "python"

    def test_command(self) -> None:
        self.assert_compiles_python(self.bin / "tierup-python")
        self.assert_services_are_from(self.prefix)

    def test_module(self) -> None:
        link = self.sandbox.folder / "packages with a space"
        link.symlink_to(self.packages)
        self.sandbox.environment["PYTHONPATH"] = str(link)
        self.assert_compiles_python(PYTHON.stock, "-m", "tierup")
        self.assert_services_are_from(self.prefix)

    def test_program_gets_no_extra_descriptor(self) -> None:
        show = ["-c", "import os; print(os.listdir('/proc/self/fd'), os.getenv('LD_PRELOAD'))"]
        self.assertEqual(self.succeed([self.bin / "tierup-python", *show]).stdout,
                         self.succeed([PYTHON.stock, *show]).stdout)

    def test_python_is_found_on_path_or_asked_for(self) -> None:
        (self.packages / "default-python").unlink()
        self.sandbox.environment.pop("TIERUP_PYTHON", None)
        result = self.sandbox.run([self.bin / "tierup-python", "-c", PYTHON_LOOP],
                                  environment=EAGER)
        self.assertEqual(result.status, 127)
        self.assertIn("Put Python 3.14 or 3.15 on PATH", result.stderr)

        for python in BUILT_PYTHONS:
            shim = self.sandbox.write(f"path/{Path(python).resolve().name}",
                                      f'#!/bin/sh\nexec "{python}" "$@"\n')
            shim.chmod(0o700)
            self.assert_compiles_python(self.bin / "tierup-python")
            shim.unlink()


class Units(PrefixTest):
    def unit(self, folder: str) -> Path:
        return self.prefix / folder / "tierupd.service"

    def test_systemd_accepts_them(self) -> None:
        self.install(self.prefix, "daemon")
        for scope, folder in (("--system", "lib/systemd/system"), ("--user", "share/systemd/user")):
            with self.subTest(scope):
                # It would split the unit's own path at the colon.
                copies = [self.sandbox.write(f"{folder}/{unit.name}", unit.read_text())
                          for unit in (self.prefix / folder).iterdir()]
                result = self.succeed(["systemd-analyze", scope, "verify", *copies])
                self.assertNotIn("tierupd", result.stderr)

    def test_clients_find_the_daemon_of_the_user_unit(self) -> None:
        self.install(self.prefix, "daemon", "lua")
        (line,) = re.findall("ExecStart=(.*)", self.unit("share/systemd/user").read_text())
        daemon = subprocess.Popen(shlex.split(line.replace("%%", "%")),
                                  env=self.sandbox.environment, stderr=subprocess.DEVNULL)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.kill)
        wait_until(lambda: self.sandbox.run([self.bin / "tierup", "status"]).status == 0, "it")
        self.assert_compiles_lua(self.bin / "tierup-lua")
        names = {pid: Path(f"/proc/{pid}/comm").read_text() for pid in self.sandbox.processes()}
        self.assertEqual([pid for pid in names if names[pid] == "tierupd\n"], [daemon.pid])
