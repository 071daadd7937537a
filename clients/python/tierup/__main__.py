"""`python -m tierup ARG...` is `python ARG...` with the JIT on."""

import sys

from ._launch import relaunch


def main() -> None:
    own = sys.orig_argv[1:len(sys.orig_argv) - len(sys.argv) + 1]
    # They end with "-m tierup" or "-mtierup", and the "m" may close a group such as "-Im".
    last = "".join(own[-2:] if own[-1] == "tierup" else own[-1:]).removesuffix("mtierup")
    options = own[:-2 if own[-1] == "tierup" else -1] + ([last] if last != "-" else [])
    relaunch([*options, *sys.argv[1:]])


main()
