"""python3 -m bench.warm_fleet: the daemon's memory while many real programs start warm at once."""

import argparse
import re
import subprocess
import time
from pathlib import Path

from bench.daemon import cpu_seconds, wait_until_idle
from bench.measure import outside_variables
from bench.suites import REAL, Program, find_programs, folder
from tools.languages import LUA, PYTHON
from tools.sandbox import BIN, Process, Sandbox

SECONDS_UNTIL_TRIMMED = 3


def record(sandbox: Sandbox, program: Program, file: Path) -> Process:
    """Runs the program, and leaves it connected at its prompt."""
    # A session keeps the region of first-tier code for its promotion, so that takes most room.
    variables = {"TIERUP_RECORD": str(file), "TIERUP_SAMPLE": "off", "TIERUP_TIER": "first"}
    process = subprocess.Popen(
        [program.language.client, "-i", *program.arguments], cwd=program.folder,
        env=sandbox.environment | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, bufsize=0)
    assert process.stdin and process.stdout
    process.stdin.write(b"print('THE END')\n")
    output = b""
    while not output.endswith(b"THE END\n") and (line := process.stdout.readline()):
        output += line
    if process.poll() is not None or b"raceback" in output:
        raise RuntimeError(output.decode())
    return process


def memory_mib(daemon: Process, field: str) -> float:
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def record_all(sandbox: Sandbox, daemon: Process, program: Program, count: int) -> list[Path]:
    """The first process starts cold, and each of the others from the notes so far."""
    files = [sandbox.folder / f"{program.name}-{each}.rec" for each in range(count)]
    processes, sizes = [], []
    for part in (files[:count // 2], files[count // 2:]):
        processes += [record(sandbox, program, file) for file in part]
        time.sleep(SECONDS_UNTIL_TRIMMED)
        sizes.append(memory_mib(daemon, "VmRSS"))
    each = (sizes[1] - sizes[0]) / (count - count // 2)
    print(f"{program.name}: {each:.2f} MiB for each real process of the later half", flush=True)
    for process in processes:
        process.communicate()
    return files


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
                 for file in record_all(sandbox, daemon, programs[name], options.processes)]
        wait_until_idle(sandbox)
        before = cpu_seconds(sandbox)
        subprocess.run([BIN / "tierup", "load", f"--clients={options.clients}", *files],
                       env=sandbox.environment, check=True)
        print(f"peak          {memory_mib(daemon, 'VmHWM'):.0f} MiB")
        print(f"cpu time      {cpu_seconds(sandbox) - before:.1f} s")


if __name__ == "__main__":
    main()
