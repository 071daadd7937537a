"""Tierup's JIT for CPython: call `enable()`, or run `python -m tierup script.py`."""

import sys


def _perform(action: str) -> bool:
    """False if the extension module is not for this interpreter."""
    try:
        # Not importlib, whose import would cost more than ours.
        native = __import__("tierup._tierup", fromlist=[action])
    except ImportError:
        return False
    # Only the libraries that are loaded by now pass the JIT on, and this one starts most children.
    __import__("_posixsubprocess")
    __import__("tierup.libtierup-preload", fromlist=["*"]).follow_children(action == "enable")
    getattr(native, action)()
    return True


def _obstacle() -> str:
    # As launch/preload.c says it.
    if sys.version_info[:2] in ((3, 14), (3, 15)) and not sys.abiflags:
        return f"this installation has no client for Python 3.{sys.version_info.minor}"
    return "this Python is not a release build of 3.14 or 3.15 with the GIL"


def enable() -> None:
    """Starts the JIT in this process, and in the Pythons that it starts from now on.

    An unsupported interpreter gets one line on stderr.
    """
    if not _perform("enable"):
        print(f"tierup: {_obstacle()}; running without the JIT", file=sys.stderr)


def disable() -> None:
    """Leaves all code, and that of new children, to the interpreter, until the next `enable()`."""
    _perform("disable")
