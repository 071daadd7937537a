"""The client's wheel builds without the daemon's dependencies. With the daemon's wheel, it is a
whole install."""

import re
from pathlib import Path

from tests.install.support import BUILD, DAEMON_PROGRAMS, IN_DAEMON, InstallTest, can_package
from tests.python.support import HOT_LOOP
from tools.languages import PYTHON
from tools.sandbox import ROOT

# What pip finds on most systems. The rest of the tests run what clang built.
TOOLCHAIN = "-DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++"
PIP = [PYTHON.stock, "-m", "pip", "--disable-pip-version-check"]


@can_package
class Wheels(InstallTest):
    def install_wheel(self, python: Path, name: str, *source: str | Path, **variables: str) -> None:
        self.succeed([*PIP, "wheel", "--no-index", "--no-build-isolation", *source],
                     XDG_CACHE_HOME="", **variables)
        (wheel,) = self.sandbox.folder.glob(name)
        self.succeed([*PIP, "--python", python, "install", "--no-index", wheel])

    def test_wheels(self) -> None:
        env = self.sandbox.folder / "env"
        python = env / "bin" / "python"
        path = self.sandbox.environment["PATH"]
        self.succeed([PYTHON.stock, "-m", "venv", "--without-pip", env])
        without = "".join(f" -DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
                          for name in ("LLVM", "Protobuf", "PkgConfig"))
        self.install_wheel(python, "tierup-*-cp3*-cp3*-linux_x86_64.whl", ROOT,
                           f"-Cbuild-dir={BUILD / 'tests' / 'install' / 'wheel'}",
                           CMAKE_ARGS=f"{TOOLCHAIN} -DTIERUP_NOTICES=ON{without}")
        prefix = self.install(self.sandbox.folder / "prefix", "daemon")

        with self.subTest("with no daemon, it runs and says once how to get one"):
            self.hide_programs_on_path()
            result = self.succeed([python, "-m", "tierup", "-c", HOT_LOOP * 3])
            self.assertEqual(result.stdout, self.succeed([python, "-c", HOT_LOOP * 3]).stdout)
            self.assertRegex(result.stderr, r"^tierup: .*install Tierup's \.deb.*the JIT\n$")

        with self.subTest("it starts the daemon on PATH"):
            self.sandbox.environment["PATH"] = str(prefix / "bin")
            self.assert_compiles_python(python, "-m", "tierup")
            self.assert_services_are_from(prefix)

        self.sandbox.environment["PATH"] = path
        self.install_wheel(python, "tierup_daemon-*-py3-none-linux_x86_64.whl",
                           ROOT / "packaging" / "daemon_wheel",
                           f"-Ccmake.define.TIERUP_BUILD={BUILD}")

        with self.subTest("the daemon's wheel takes only glibc from the system"):
            listing = self.succeed(["ldd", *(env / "bin" / name for name in DAEMON_PROGRAMS)])
            outside = {name for name, place in re.findall(r"(\S+) => (\S+)", listing.stdout)
                       if not place.startswith(str(env))}
            self.assertEqual(outside, {"libc.so.6", "libm.so.6"})

        with self.subTest("the two give `tierup-python` and `tierup`"):
            # Other services than those above, which were from another installation.
            self.setUp()
            self.hide_programs_on_path()
            self.assert_compiles_python(env / "bin" / "tierup-python")
            self.assert_services_are_from(env)
            self.succeed([env / "bin" / "tierup", "status"])
            show = ["-I", "-c", "import sys; print(sys.prefix, sys.argv, sys.flags)", "a b"]
            self.assertEqual(self.succeed([env / "bin" / "tierup-python", *show]).stdout,
                             self.succeed([python, *show]).stdout)

        with self.subTest("notices"):
            (client,) = env.glob("lib/*/site-packages/tierup-*.dist-info/licenses")
            self.assert_has_notices(client, "libprotozero-dev", "python")
            (daemon,) = env.glob("lib/*/site-packages/tierup_daemon-*.dist-info/licenses")
            self.assert_has_notices(daemon, *IN_DAEMON, "libsqlite3-0", "libstdc++6")
