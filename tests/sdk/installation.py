"""The SDK and the daemon in a prefix of their own, and programs built against them."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from tools.sandbox import BIN

CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")


def output_of(*command: str | Path, **environment: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode != 0:
        raise AssertionError(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def added_lines(example: Path) -> int:
    """Those of an example's JIT, and of its hooks in the other files."""
    count = 0
    for file in example.glob("*.[ch]*"):
        text = file.read_text()
        is_jit = file.stem in ("jit", "translate")
        parts = [text] if is_jit else re.findall(r"#ifdef WITH_JIT\n.*?#endif\n", text, re.S)
        count += sum(part.count("\n") for part in parts)
    return count


class Installation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        first = folder / "first"
        for component in ("sdk", "daemon"):
            output_of("cmake", "--install", BIN.parent, "--prefix", first, "--component", component)
        # Nothing may depend on where it was installed.
        self.prefix = first.rename(folder / "moved")
        self.library = next(self.prefix.rglob("libtierup.so"))
        self.examples = self.prefix / "share" / "tierup" / "examples"

    def pkg_config(self, *arguments: str) -> list[str]:
        path = str(self.library.parent / "pkgconfig")
        return shlex.split(output_of("pkg-config", *arguments, PKG_CONFIG_PATH=path))

    def compile(self, name: str, package: str, *command: str | Path) -> Path:
        output_of(
            *command, "-Wall", "-Werror", "-o", self.folder / name,
            *self.pkg_config("--cflags", "--libs", package),
            "-Wl,-rpath," + self.pkg_config("--variable=libdir", package)[0])
        return self.folder / name

    def build(self, source: Path) -> Path:
        """Gives the build folder of a CMake project."""
        build = self.folder / source.name
        output_of("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        output_of("cmake", "--build", build)
        return build
