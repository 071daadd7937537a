"""python3 -m bench.flood: how long one tenant waits for code, alone and beside another's flood."""

import argparse
import contextlib
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

from tools.languages import LUA
from tools.sandbox import BIN, ROOT, Sandbox

# It asks for new code as fast as it gets it. FIRST makes the code its own.
NEW_LOOPS = """
for k = FIRST, FIRST + COUNT - 1 do
  load("local s = 0 for i = 1, 20 do " .. ("s = (s ~ " .. k .. ") % i + i "):rep(30) .. "end")()
end"""
LOOPS_PER_RUN = 5
RUNS_PER_ROUND = 5
FLOOD_NICENESS = 10


def program(number: int, count: int) -> list[str]:
    text = NEW_LOOPS.replace("FIRST", str(number * 10**6)).replace("COUNT", str(count))
    return [str(LUA.client), "-e", text]


def start_service(sandbox: Sandbox, flags: list[str]) -> dict[str, dict[str, str]]:
    """Gives the variables of each tenant."""
    secrets = sandbox.folder / "secrets"
    for role in (("daemon", "127.0.0.1"), ("client", "quiet"), ("client", "flood")):
        subprocess.run([ROOT / "deploy" / "make-secrets", secrets, *role], check=True)

    def identity(folder: str) -> dict[str, str]:
        files = {"CERT": "tls.crt", "KEY": "tls.key", "CA": "ca.crt"}
        return {f"TIERUP_TLS_{name}": str(secrets / folder / file) for name, file in files.items()}

    sandbox.environment |= identity("daemon")
    # Idle work would keep the queue from emptying between the rounds.
    sandbox.start_daemon(["--listen=127.0.0.1:0", "--idle-memory=0", *flags])
    while not (ports := re.findall(r"listens on (127\S+)",
                                   (sandbox.folder / "daemon.log").read_text())):
        time.sleep(0.01)
    return {tenant: identity(f"clients/{tenant}") | {"TIERUP_SERVER": ports[0]}
            for tenant in ("quiet", "flood")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=100, help="of the flood")
    parser.add_argument("--rounds", type=int, default=8, help="with the flood, and without")
    parser.add_argument("--tier", choices=("first", "optimized"), default="first")
    parser.add_argument("--daemon", action="append", default=[], metavar="FLAG")
    options = parser.parse_args()
    with Sandbox() as sandbox:
        tenants = start_service(sandbox, options.daemon)
        sandbox.environment |= {"TIERUP_MODE": "eager", "TIERUP_TIER": options.tier}

        def measure(first: int) -> list[float]:
            results = [sandbox.run(program(run, LOOPS_PER_RUN), environment=tenants["quiet"])
                       for run in range(first, first + RUNS_PER_ROUND)]
            if failed := [result for result in results if result.status != 0]:
                raise RuntimeError(failed[0].stderr)
            return [result.seconds for result in results]

        def await_status(words: str) -> None:
            while words not in sandbox.run([BIN / "tierup", "status"]).stdout:
                time.sleep(0.1)

        # The flood's own processes stand for other machines', so they yield the CPU.
        flood = [subprocess.Popen(["nice", f"-n{FLOOD_NICENESS}", *program(10**4 + each, 10**6)],
                                  env=sandbox.environment | tenants["flood"])
                 for each in range(options.processes)]
        await_status(f" {options.processes} now")
        # Where the kernel shares the CPU out by session, only that has a say for their relay.
        for pid in sandbox.processes():
            with contextlib.suppress(OSError):
                if os.getsid(pid) == pid and os.getpriority(os.PRIO_PROCESS, pid) > os.nice(0):
                    Path(f"/proc/{pid}/autogroup").write_text(str(FLOOD_NICENESS))
        # In turns, so that a machine's changing speed affects both alike.
        times: dict[int, list[float]] = {signal.SIGSTOP: [], signal.SIGCONT: []}
        for turn in range(2 * options.rounds):
            state = signal.SIGCONT if turn % 2 else signal.SIGSTOP
            for process in flood:
                process.send_signal(state)
            time.sleep(0.2)
            if state == signal.SIGSTOP:
                await_status(" 0 waiting or running")
            times[state] += measure(1 + turn * RUNS_PER_ROUND)
        alone, beside = (statistics.median(each) for each in times.values())
        for process in flood:
            process.kill()
            process.wait()
        print(f"alone {alone * 1000:.0f} ms, beside the flood {beside * 1000:.0f} ms, "
              f"{beside / alone:.1f} times as long")


if __name__ == "__main__":
    main()
