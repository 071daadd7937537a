"""Starts this interpreter again, with the JIT on."""

import os
import sys


def relaunch(arguments: list[str]) -> None:
    preload = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libtierup-preload.so")
    if " " in preload or ":" in preload:
        # LD_PRELOAD would split the path there. handover.c closes the descriptor.
        descriptor = os.open(preload, os.O_RDONLY)
        os.set_inheritable(descriptor, True)
        preload = f"/proc/self/fd/{descriptor}"
    others = os.environ.get("LD_PRELOAD")
    os.environ["LD_PRELOAD"] = preload if others is None else f"{others}:{preload}"
    # Starting afresh keeps this module out of the program's tracebacks and its recursion depth.
    os.execv(sys.executable, [sys.executable, *arguments])


def command() -> None:
    """The wheel's `tierup-python`."""
    relaunch(sys.argv[1:])
