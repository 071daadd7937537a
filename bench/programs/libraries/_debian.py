"""Imports Debian's pure-Python libraries into any interpreter."""

import importlib
import sys
from typing import Any

FOLDER = "/usr/lib/python3/dist-packages"
# First, so that each interpreter gets the same versions, whatever it has installed.
sys.path.insert(0, FOLDER)
# The folder is not ours to write in.
sys.dont_write_bytecode = True


def library(name: str) -> Any:
    return importlib.import_module(name)


def rounds(default: int) -> range:
    return range(int(sys.argv[1]) if sys.argv[1:] else default)


def read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()
