"""Tierup's JIT for CPython 3.14: call `enable()`, or run `python -m tierup script.py`."""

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


def enable() -> None:
    """Starts the JIT in this process, and in the Pythons that it starts from now on.

    An unsupported interpreter gets one line on stderr.
    """
    if not _perform("enable"):
        print("tierup: this Python is not a release build of 3.14 with the GIL; "
              "running without the JIT", file=sys.stderr)


def disable() -> None:
    """Leaves all code, and that of new children, to the interpreter, until the next `enable()`."""
    _perform("disable")
