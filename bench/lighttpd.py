"""Requests a second of lighttpd's mod_magnet under wrk, on stock's liblua5.4 and on ours."""

import argparse
import contextlib
import re
import statistics
import subprocess

from tools.languages import DROP_IN_LUA, STOCK_LUA
from tools.lighttpd import HOST, SCRIPTS, Lighttpd
from tools.sandbox import Sandbox

DROP_IN = {"LD_LIBRARY_PATH": str(DROP_IN_LUA)}
COLUMNS: dict[str, dict[str, str]] = {
    "stock": {"LD_LIBRARY_PATH": str(STOCK_LUA)},
    "drop-in": DROP_IN,
    "off": DROP_IN | {"TIERUP_MODE": "off"},
}


def requests_per_second(server: Lighttpd, path: str, seconds: int) -> float:
    report = subprocess.check_output(
        ["wrk", "-t1", "-c16", f"-d{seconds}s", f"http://{HOST}:{server.port}{path}"], text=True)
    rate = re.search(r"Requests/sec:\s+(\S+)", report)
    if not rate or re.search("Non-2xx|Socket errors", report):
        raise SystemExit(f"requests failed:\n{report}{server.log.read_text()}")
    return float(rate[1])


def measure(script: str, runs: int, seconds: int) -> dict[str, list[float]]:
    path = f"/{script}/customers/1234/orders"
    with Sandbox() as sandbox, contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(Lighttpd(sandbox, environment))
                   for name, environment in COLUMNS.items()}
        # The daemon starts and compiles during this one.
        requests_per_second(servers["drop-in"], path, seconds)
        rates: dict[str, list[float]] = {name: [] for name in servers}
        for _ in range(runs):
            for name, server in servers.items():
                rates[name].append(requests_per_second(server, path, seconds))
        if len({server.get(path) for server in servers.values()}) != 1:
            raise SystemExit(f"{script}: the responses differ")
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-lighttpd", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="turns that each library gets")
    parser.add_argument("--seconds", type=int, default=1, help="the length of a turn")
    options = parser.parse_args()
    print(f"| Script | {' | '.join(COLUMNS)} | Gain |\n{'|---' * (len(COLUMNS) + 2)}|")
    for script in SCRIPTS:
        rates = measure(script, options.runs, options.seconds)
        medians = {name: statistics.median(each) for name, each in rates.items()}
        cells = " | ".join(f"{median:,.0f}" for median in medians.values())
        gain = medians["drop-in"] / medians["stock"]
        print(f"| `{script}` | {cells} | {gain:.2f} |", flush=True)


if __name__ == "__main__":
    main()
