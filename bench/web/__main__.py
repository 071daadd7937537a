"""Requests for each CPU second of a web worker under wrk, and its memory: stock's and ours."""

import argparse
import contextlib
import os
import re
import socket
import statistics
import subprocess
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.measure import outside_variables
from bench.suites import folder
from tools.languages import PYTHON
from tools.sandbox import Sandbox

HERE = Path(__file__).parent
HOST = "127.0.0.1"
PATHS = ("/countries?page=1", "/countries/CH", "/countries?page=2&text=an", "/countries/BR",
         "/countries/NO")
SERVERS = {
    "django": "gunicorn --bind=fd://{fd} django_app:app",
    "flask": "gunicorn --bind=fd://{fd} flask_app:app",
    "fastapi": "uvicorn --fd={fd} --no-access-log fastapi_app:app",
}


@dataclass(frozen=True)
class Worker:
    url: str
    process: Path

    def cpu_seconds(self) -> float:
        fields = (self.process / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s+(\d+)", (self.process / "status").read_text())[0]) / 1024

    def load(self, seconds: int) -> float:
        """Gives the requests that it served in each CPU second."""
        before = self.cpu_seconds()
        report = subprocess.check_output(
            ["wrk", "-t1", "-c4", f"-d{seconds}s", "-s", HERE / "paths.lua", self.url, *PATHS],
            text=True)
        if re.search("Non-2xx|Socket errors", report):
            raise SystemExit(f"requests failed:\n{report}")
        return int(re.findall(r"(\d+) requests in", report)[0]) / (self.cpu_seconds() - before)


def pages_of(url: str) -> list[bytes]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return [opener.open(url + path, timeout=60).read() for path in PATHS]


@contextlib.contextmanager
def serving(app: str, interpreter: str, packages: Path) -> Iterator[Worker]:
    with Sandbox() as sandbox:
        sandbox.start_daemon()
        with socket.create_server((HOST, 0)) as listener:
            url = f"http://{HOST}:{listener.getsockname()[1]}"
            server = subprocess.Popen(
                [interpreter, "-m", *SERVERS[app].format(fd=listener.fileno()).split(),
                 "--log-level=warning"],
                cwd=HERE / "apps", env=sandbox.environment | outside_variables(packages),
                pass_fds=[listener.fileno()])
        try:
            pages_of(url)
            yield Worker(url, Path("/proc", str(next(sandbox.processes(server.pid), server.pid))))
        finally:
            server.terminate()
            server.wait()


def measure(app: str, options: argparse.Namespace) -> list[str]:
    with (serving(app, PYTHON.stock, options.packages) as stock,
          serving(app, PYTHON.client, options.packages) as ours):
        stock.load(2)
        first = ours.load(options.warm_up)
        turns = [(stock.load(1), ours.load(1)) for _ in range(options.runs)]
        if pages_of(stock.url) != pages_of(ours.url):
            raise SystemExit(f"{app}: the responses differ")
        usual, later = (statistics.median(turn[n] for turn in turns) for n in (0, 1))
        return [app, f"{usual:,.0f}", f"{first / usual:.2f}", f"{later / usual:.2f}",
                f"{stock.peak_mib():.1f}", f"{ours.peak_mib():.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-web", description=__doc__)
    parser.add_argument("--app", action="append", choices=SERVERS, help="default: each")
    parser.add_argument("--packages", type=folder, required=True, metavar="DIR",
                        help="the folder with the frameworks and their servers")
    parser.add_argument("--warm-up", type=int, default=60, metavar="SECONDS", help="default: 60")
    parser.add_argument("--runs", type=int, default=5, help="turns of a second after it")
    options = parser.parse_args()
    print("| Application | Stock | While warming up | Afterwards | MiB, stock | MiB, Tierup |")
    print(f"|---{'|--:' * 5}|")
    for app in options.app or SERVERS:
        print(f"| {' | '.join(measure(app, options))} |", flush=True)


if __name__ == "__main__":
    main()
