"""The .deb: what it holds, what it depends on, and that its programs work."""

import re
from pathlib import Path

from tests.install.support import BUILD, DAEMON_PROGRAMS, IN_DAEMON, InstallTest, can_package
from tools.languages import BUILT_PYTHONS, PYTHON


@can_package
class Deb(InstallTest):
    def test_package(self) -> None:
        self.succeed(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.sandbox.folder,
                      "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"])
        (package,) = self.sandbox.folder.glob("tierup_*_amd64.deb")
        self.succeed(["dpkg-deb", "--extract", package, "root"])
        usr = self.sandbox.folder / "root" / "usr"

        with self.subTest("contents"):
            programs = {file.name for file in (usr / "bin").iterdir()}
            self.assertEqual(programs - {"tierup-python"}, DAEMON_PROGRAMS | {"tierup-lua"})
            self.assertEqual({file.parent for file in usr.rglob("liblua*")},
                             {usr / "lib/tierup/lua"})
            self.assertEqual(list(usr.rglob("default-python")), [])
            for unit in ("lib/systemd/system", "share/systemd/user"):
                self.assertIn('ExecStart="/usr/bin/tierupd"',
                              (usr / unit / "tierupd.service").read_text())

        with self.subTest("dependencies"):
            field = self.succeed(["dpkg-deb", "--field", package, "Depends"]).stdout
            depends = {each.split()[0] for each in field.split(",")}
            # A dependency may be a name that a package only provides.
            installed = self.succeed(["dpkg-query", "-Wf", "${binary:Package} ${Provides}\n"])
            packages = [line.split()[0] for line in installed.stdout.splitlines()
                        if depends.intersection(re.split("[ ,:]", line))]
            provided = self.succeed(["dpkg-query", "--listfiles", *packages]).stdout
            headers = self.succeed(["readelf", "--dynamic", *(usr / "bin").iterdir()]).stdout
            needed = set(re.findall(r"Shared library: \[(.*)\]", headers))
            self.assertIn("libreadline.so.8", needed)
            self.assertEqual(needed - {Path(line).name for line in provided.splitlines()}, set())

        with self.subTest("only the optional gRPC client wants gRPC"):
            self.assertNotRegex(field, "grpc|absl|llvm")
            self.assertTrue(list(usr.rglob("libtierup-grpc.so")))
            self.assertRegex(self.succeed(["dpkg-deb", "--field", package, "Suggests"]).stdout,
                             r"graphviz, .*libgrpc\+\+")

        with self.subTest("notices"):
            self.assert_has_notices(usr / "share/doc/tierup/third-party", *IN_DAEMON, "lua",
                                    *["python"] * PYTHON.is_built)

        with self.subTest("programs"):
            self.hide_programs_on_path()
            self.assert_compiles_lua(usr / "bin" / "tierup-lua")
            for python in BUILT_PYTHONS if PYTHON.is_built else []:
                self.sandbox.environment["PATH"] = str(Path(python).parent)
                self.assert_compiles_python(usr / "bin" / "tierup-python")
            self.assert_services_are_from(usr)
