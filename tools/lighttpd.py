"""Runs the distribution's lighttpd, with forked workers, on the scripts in bench/magnet."""

import contextlib
import http.client
import socket
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from tools.sandbox import ROOT, Sandbox, has_ended

SCRIPTS = {file.stem: file for file in sorted((ROOT / "bench" / "magnet").glob("*.lua"))}
WORKERS = 2
HOST = "127.0.0.1"


def _program() -> list[str | Path]:
    unpacked = ROOT / ".deps" / "lighttpd" / "usr"
    if not unpacked.exists():
        return ["lighttpd"]
    return [unpacked / "sbin" / "lighttpd", "-m", unpacked / "lib" / "lighttpd"]


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


class Lighttpd(contextlib.AbstractContextManager["Lighttpd"]):
    """Serves /NAME/... with the script NAME. The sandbox ends the workers."""

    def __init__(self, sandbox: Sandbox, environment: Mapping[str, str]) -> None:
        self.port = _free_port()
        routes = "".join(
            f'$HTTP["url"] =^ "/{name}/" {{ magnet.attract-raw-url-to = ("{file}") }}\n'
            for name, file in SCRIPTS.items())
        config = sandbox.write(f"lighttpd-{self.port}.conf", f"""
server.modules = ("mod_magnet")
server.document-root = "{sandbox.folder}"
server.bind = "{HOST}"
server.port = {self.port}
server.max-worker = {WORKERS}
{routes}""")
        self.log = config.with_suffix(".log")
        with self.log.open("wb") as stream:
            # In a session of its own, since it stops by signalling its whole process group.
            self.process = subprocess.Popen(
                [*_program(), "-D", "-f", config], env={**sandbox.environment, **environment},
                stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, start_new_session=True)
        deadline = time.monotonic() + 60
        while len(self.workers()) < WORKERS:
            if has_ended(self.process, 0.005) or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"lighttpd did not start:\n{self.log.read_text()}")

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def workers(self) -> list[int]:
        found = subprocess.run(["pgrep", "--parent", str(self.process.pid)], capture_output=True)
        return [int(pid) for pid in found.stdout.split()]

    def get(self, path: str) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=120)) as client:
            client.request("GET", path)
            response = client.getresponse()
            if response.status != 200:
                raise RuntimeError(f"{path}: status {response.status}\n{self.log.read_text()}")
            return response.read()
