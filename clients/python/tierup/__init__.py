"""Tierup's JIT for CPython 3.14: call `enable()`, or run `python -m tierup script.py`."""

import contextlib
import importlib
import sys


def enable() -> None:
    """Starts the JIT in this process. An unsupported interpreter gets one line on stderr."""
    try:
        native = importlib.import_module("tierup._tierup")
    except ImportError:
        print("tierup: this Python is not a release build of 3.14 with the GIL; "
              "running without the JIT", file=sys.stderr)
    else:
        native.enable()


def disable() -> None:
    """Leaves all code to the interpreter, until the next `enable()`."""
    with contextlib.suppress(ImportError):
        importlib.import_module("tierup._tierup").disable()
