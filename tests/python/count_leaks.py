"""count_leaks.py PACKAGES PROGRAM: runs a program, drops all that it made, and prints how many
blocks of memory are left. PACKAGES is the folder that holds the `tierup` package.

Stock leaves the same number on every run, so a single leaked reference shows as a difference.
"""

import builtins
import gc
import importlib
import math
import sys

sys.path.append(sys.argv[1])
# While the JIT is on, this file calls only C and has no loop. Its own code would get warm, at a
# moment that depends on its address, and CPython would allocate for that.
tierup = importlib.import_module("tierup._tierup")

# Makes the client, and CPython's tracing beside it, set up what they keep for good.
WARM_UP = """
import sys
def f(i): return i
for i in range(40): f(i)
sys.settrace(lambda *event: None)
sys.settrace(None)
"""


def run(source: bytes | str, name: str, is_compiled: bool = True) -> int:
    """The number of allocated blocks after the run."""
    patched = vars(builtins), vars(math)
    # The program may replace any built-in function.
    restore = map(dict.update, patched, [names.copy() for names in patched])
    namespace: dict[str, object] = {}
    (tierup.enable if is_compiled else tierup.disable)()
    try:
        exec(compile(source, name, "exec"), namespace)
    finally:
        [*restore]
    # Finalizers may still run, and make more garbage.
    del namespace, restore
    sum(iter(gc.collect, 0))
    sys.stdout.flush()
    tierup.disable()
    getattr(sys, "_clear_internal_caches")()
    # Empties the lists of freed objects.
    gc.collect()
    return sys.getallocatedblocks()


def main() -> None:
    with open(sys.argv[2], "rb") as file:
        source = file.read()
    gc.disable()
    gc.freeze()
    # The first runs fill CPython's own caches.
    run(WARM_UP, "warm-up")
    run(source, sys.argv[2], is_compiled=False)
    run(WARM_UP, "warm-up")
    before = run(WARM_UP, "warm-up")
    print("blocks left:", run(source, sys.argv[2]) - before)


if __name__ == "__main__":
    main()
