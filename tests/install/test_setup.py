"""What ./dev does on a system that is not Debian, with a stand-in for micromamba."""

import shutil

from tests.install.support import InstallTest
from tools.sandbox import ROOT, Result

SET_UP = """set -euo pipefail; root=$PWD; source tools/setup.sh; is_debian() { false; }
install_missing clang-22 libgrpc++-dev libprotozero-dev gdb; echo "$PATH ${CMAKE_PREFIX_PATH:-}"
"""
MICROMAMBA = """#!/bin/sh
echo "$*" >arguments
mkdir -p .deps/toolchain/include
"""


class OtherSystem(InstallTest):
    def setUp(self) -> None:
        super().setUp()
        self.root = self.sandbox.folder
        self.path = self.root / "path"
        self.path.mkdir()
        for name in ("bash", "ln", "mkdir", "realpath"):
            (self.path / name).symlink_to(str(shutil.which(name)))
        (self.root / "tools").symlink_to(ROOT / "tools")
        self.sandbox.environment.update(PATH=str(self.path), TIERUP_PROTOZERO="headers",
                                        TIERUP_LUA_SOURCE="lua")

    def add_program(self, name: str, text: str = "") -> None:
        self.sandbox.write(f"path/{name}", text).chmod(0o700)

    def add_sources(self) -> None:
        self.sandbox.write("lua/src/lvm.c", "")
        self.sandbox.write("headers/protozero/pbf_writer.hpp", "")

    def set_up(self) -> Result:
        return self.sandbox.run(["bash", "-c", SET_UP])

    def test_with_nothing_it_names_all_that_is_missing(self) -> None:
        result = self.set_up()
        self.assertEqual((result.status, result.stdout), (1, ""))
        self.assertRegex(result.stderr, "(?s)micromamba.*clang 22.*gRPC.*protozero.*Lua 5.4.7")

    def test_it_fetches_nothing_while_something_else_is_missing(self) -> None:
        self.add_program("micromamba", MICROMAMBA)
        result = self.set_up()
        self.assertEqual(result.status, 1)
        self.assertNotIn("clang", result.stderr)
        self.assertFalse((self.root / "arguments").exists())

    def test_it_takes_the_toolchain_from_conda_forge(self) -> None:
        self.add_program("micromamba", MICROMAMBA)
        self.add_sources()
        result = self.set_up()
        prefix = self.root.resolve() / ".deps" / "toolchain"
        self.assertEqual(result.stdout, f"{prefix}/bin:{self.path} {prefix}\n", result.stderr)
        self.assertRegex((self.root / "arguments").read_text(),
                         "--override-channels --channel conda-forge clang=22 clangxx=22 libgrpc=")
        self.assertTrue((prefix / "include" / "protozero" / "pbf_writer.hpp").exists())
        self.assertRegex(result.stderr, "what Debian calls: gdb\n$")

    def test_it_prefers_a_toolchain_that_is_there(self) -> None:
        self.add_program("micromamba", MICROMAMBA)
        self.add_program("clang++-22")
        self.add_sources()
        result = self.set_up()
        self.assertEqual((result.stdout, result.stderr), (f"{self.path} \n", ""))
