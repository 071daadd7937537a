"""census_loop.py MODULE LOOP: measures a loop of the census, and prints what its slices give."""

import importlib
import sys

from bench.support.pyperf import Runner


def main() -> None:
    module, name = sys.argv[1:]
    loop = getattr(importlib.import_module(f"bench.census.{module}"), name)
    Runner().bench_time_func(name, lambda size: print(loop(size)))


if __name__ == "__main__":
    main()
