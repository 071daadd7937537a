"""The wheel builds without the daemon's dependencies, and gives `python -m tierup`."""

import shutil

from tests.install.support import BUILD, InstallTest
from tests.python.support import HOT_LOOP
from tools.languages import PYTHON
from tools.sandbox import ROOT

# What pip finds on most systems. The rest of the tests run what clang built.
TOOLCHAIN = "-DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++"


class Wheel(InstallTest):
    def test_wheel(self) -> None:
        folder = self.sandbox.folder
        pip = [PYTHON.stock, "-m", "pip", "--disable-pip-version-check"]
        without = "".join(f" -DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
                          for name in ("LLVM", "Protobuf", "PkgConfig"))
        self.succeed([*pip, "wheel", "--no-index", "--no-build-isolation", ROOT,
                      f"--config-settings=build-dir={BUILD / 'tests' / 'install' / 'wheel'}"],
                     CMAKE_ARGS=TOOLCHAIN + without, XDG_CACHE_HOME="")
        (wheel,) = folder.glob("tierup-*-cp314-cp314-linux_x86_64.whl")
        self.succeed([PYTHON.stock, "-m", "venv", "--without-pip", "env"])
        python = folder / "env" / "bin" / "python"
        self.succeed([*pip, "--python", python, "install", "--no-index", wheel])
        prefix = self.install(folder / "prefix", "daemon")

        with self.subTest("with no daemon, it runs and says once how to get one"):
            self.hide_programs_on_path()
            result = self.succeed([python, "-m", "tierup", "-c", HOT_LOOP * 3])
            self.assertEqual(result.stdout, self.succeed([python, "-c", HOT_LOOP * 3]).stdout)
            self.assertRegex(result.stderr, r"^tierup: .*install Tierup's \.deb.*the JIT\n$")

        with self.subTest("it starts the daemon on PATH"):
            self.sandbox.environment["PATH"] = str(prefix / "bin")
            self.assert_compiles_python(python, "-m", "tierup")
            self.assert_services_are_from(prefix)

        with self.subTest("or the one in its environment"):
            self.hide_programs_on_path()
            shutil.copytree(prefix / "bin", python.parent, dirs_exist_ok=True)
            self.assert_compiles_python(python, "-m", "tierup")
