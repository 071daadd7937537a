"""`python -m tierup ARG...` is `python ARG...` with the JIT on."""

import os
import sys


def main() -> None:
    own = sys.orig_argv[1:len(sys.orig_argv) - len(sys.argv) + 1]
    # They end with "-m tierup" or "-mtierup", and the "m" may close a group such as "-Im".
    last = "".join(own[-2:] if own[-1] == "tierup" else own[-1:]).removesuffix("mtierup")
    options = own[:-2 if own[-1] == "tierup" else -1] + ([last] if last != "-" else [])
    preload = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libtierup-preload.so")
    if " " in preload or ":" in preload:
        # LD_PRELOAD would split the path there. handover.c closes the descriptor.
        descriptor = os.open(preload, os.O_RDONLY)
        os.set_inheritable(descriptor, True)
        preload = f"/proc/self/fd/{descriptor}"
    others = os.environ.get("LD_PRELOAD")
    os.environ["LD_PRELOAD"] = preload if others is None else f"{others}:{preload}"
    # Starting afresh keeps this module out of the program's tracebacks and its recursion depth.
    os.execv(sys.executable, [sys.executable, *options, *sys.argv[1:]])


main()
