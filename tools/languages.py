"""The languages that have a client, and the programs that run each."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tools.sandbox import BIN, ROOT


@dataclass(frozen=True)
class Language:
    name: str
    suffix: str
    # The interpreter whose behaviour is the reference, and the client that stands in for it.
    stock: str
    client: str
    # The option that takes a program as text.
    inline_option: str
    comment: str
    # What runs a random program, if the interpreter alone would not show all its faults.
    harness: tuple[str, ...] = ()
    # Whether a random program must keep to stock's memory + 10% + 8 MB.
    has_memory_limit: bool = False

    @property
    def is_built(self) -> bool:
        return Path(self.client).exists()


def _pythons_of_build() -> list[str]:
    cache = BIN.parent / "CMakeCache.txt"
    setting = cache.exists() and re.search(r"^TIERUP_PYTHON:\w+=(.+)", cache.read_text(), re.M)
    return setting[1].split(";") if setting else ["python3.14"]


BUILT_PYTHONS = _pythons_of_build()


# Lua's program and library, from the client's source with no patch.
STOCK_LUA = BIN.parent / "stock"
DROP_IN_LUA = BIN.parent / "lib" / "tierup" / "lua"
LUA = Language(
    "lua", ".lua", str(STOCK_LUA / "lua5.4"), str(BIN / "tierup-lua"), "-e", "--",
    has_memory_limit=True)
PYTHON_PACKAGES = BIN.parent / "lib" / "tierup" / "python"
PYTHON = Language(
    "python", ".py", os.environ.get("TIERUP_PYTHON") or BUILT_PYTHONS[0],
    str(BIN / "tierup-python"), "-c", "#",
    harness=("-S", str(ROOT / "tests" / "python" / "count_leaks.py"), str(PYTHON_PACKAGES)))
LANGUAGES = {language.name: language for language in (LUA, PYTHON)}
BY_SUFFIX = {language.suffix: language for language in LANGUAGES.values()}
