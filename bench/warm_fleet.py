"""python3 -m bench.warm_fleet: the daemon's memory while many real programs start warm at once."""

import argparse
import re
from pathlib import Path

from bench.daemon import cpu_seconds, wait_until_idle
from bench.measure import outside_variables
from bench.suites import REAL, Program, find_programs, folder
from tools.languages import LUA, PYTHON
from tools.sandbox import BIN, Command, Sandbox

LONGEST_SECONDS = 3600


def output_of(sandbox: Sandbox, command: Command, cwd: Path | None = None, **variables: str) -> str:
    result = sandbox.run(command, environment=variables, cwd=cwd, timeout=LONGEST_SECONDS)
    if result.status != 0:
        raise RuntimeError(result.stdout + result.stderr)
    return result.stdout


def record(sandbox: Sandbox, program: Program, count: int) -> list[Path]:
    """The first process starts cold, and each of the others from the notes so far."""
    files = [sandbox.folder / f"{program.name}-{each}.rec" for each in range(count)]
    for file in files:
        # A session keeps the region of first-tier code for its promotion, so that takes most room.
        output_of(sandbox, [program.language.client, *program.arguments], program.folder,
                  TIERUP_RECORD=str(file), TIERUP_SAMPLE="off", TIERUP_TIER="first")
    return files


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def main() -> None:
    programs = {each.name: each for language in (LUA, PYTHON)
                for each in find_programs(REAL / "tuned", language)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=programs, metavar="PROGRAM")
    parser.add_argument("--packages", type=folder)
    parser.add_argument("--checkouts", type=folder)
    parser.add_argument("--processes", type=int, default=20, help="recorded, of each program")
    parser.add_argument("--clients", type=int, default=1000)
    options = parser.parse_args()
    with Sandbox() as sandbox:
        sandbox.environment |= outside_variables(options.packages, options.checkouts)
        # Idle work would add to the CPU time, and its memory has a limit of its own.
        daemon = sandbox.start_daemon(["--idle-memory=0"])
        files = [file for name in options.names
                 for file in record(sandbox, programs[name], options.processes)]
        wait_until_idle(sandbox)
        before = cpu_seconds(sandbox)
        print(f"peak before   {peak_mib(daemon.pid):.0f} MiB")
        print(output_of(sandbox, [BIN / "tierup", "load", f"--clients={options.clients}", *files]),
              end="")
        print(f"peak          {peak_mib(daemon.pid):.0f} MiB")
        print(f"cpu time      {cpu_seconds(sandbox) - before:.1f} s")


if __name__ == "__main__":
    main()
