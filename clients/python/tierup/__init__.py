"""Tierup's JIT for CPython 3.14: call `enable()`, or run `python -m tierup script.py`."""

import sys


def _perform(action: str) -> bool:
    """False if the extension module is not for this interpreter."""
    try:
        # Not importlib, whose import would cost more than ours.
        native = __import__("tierup._tierup", fromlist=[action])
    except ImportError:
        return False
    getattr(native, action)()
    return True


def enable() -> None:
    """Starts the JIT in this process. An unsupported interpreter gets one line on stderr."""
    if not _perform("enable"):
        print("tierup: this Python is not a release build of 3.14 with the GIL; "
              "running without the JIT", file=sys.stderr)


def disable() -> None:
    """Leaves all code to the interpreter, until the next `enable()`."""
    _perform("disable")
