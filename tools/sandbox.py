"""Runs programs against private daemons, apart from the user's own, and cleans up after them."""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("TIERUP_BIN_DIR", ROOT / "build" / "bin")).resolve()

Command = Sequence[str | Path]
Process = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Result:
    # The exit code, minus the signal that ended the program, or None after a timeout.
    status: int | None
    stdout: str
    stderr: str
    seconds: float
    # What TIERUP_STATS received; empty if the program wrote none.
    stats: dict[str, int]
    # The most that was resident, if the run was measured.
    peak_mib: float | None = None


def has_ended(process: Process, timeout: float) -> bool:
    """Waits for the end. Popen.wait polls, which would add milliseconds to a measurement."""
    if process.poll() is None:
        handle = os.pidfd_open(process.pid)
        try:
            select.select([handle], [], [], timeout)
        finally:
            os.close(handle)
    return process.poll() is not None


def start_daemon(folder: Path, flags: Sequence[str], environment: Mapping[str, str]) -> Process:
    """Starts tierupd with its socket, cache and log in the folder, and waits until it listens."""
    address, log = daemon_address(folder), folder / "daemon.log"
    with log.open("wb") as stream:
        daemon = subprocess.Popen(
            [BIN / "tierupd", "--listen", address, "--cache-dir", folder / "blobs", *flags],
            stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, env=environment)
    deadline = time.monotonic() + 60
    while not has_ended(daemon, 0.005) and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(address.removeprefix("unix:")) == 0:
                return daemon
    daemon.kill()
    raise RuntimeError(f"tierupd {' '.join(flags)} did not start:\n{log.read_text()}")


def daemon_address(folder: Path) -> str:
    return f"unix:{folder}/daemon.sock"


class Sandbox:
    """A folder and an environment of its own. Leaving it ends all that was started from it.

    Without `server` or `start_daemon`, programs start a daemon on demand, as a user's would.
    """

    def __init__(self, server: str | None = None) -> None:
        # Relays and daemons detach themselves. This makes them our children, so we can end them.
        pr_set_child_subreaper = 36
        ctypes.CDLL(None).prctl(pr_set_child_subreaper, ctypes.c_ulong(1))
        self.folder = Path(tempfile.mkdtemp(prefix="tierup-"))
        self.environment = {
            name: value for name, value in os.environ.items()
            if not name.startswith(("TIERUP_", "LUA_", "PYTHON", "VIRTUAL_ENV", "CONDA_", "XDG_"))
            # It chooses the Python under test.
            or name == "TIERUP_PYTHON"
        }
        for name in ("XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
            self.environment[name] = str(self.folder)
        if server:
            self.environment["TIERUP_SERVER"] = server
        self._daemons: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for daemon in self._daemons:
            daemon.kill()
            daemon.wait()
        # Ending a process hands us its children.
        while leftovers := list(self.processes()):
            for pid in leftovers:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        shutil.rmtree(self.folder)

    def processes(self, of: int | None = None) -> Iterator[int]:
        """The living children and adopted orphans that were started from this sandbox: this
        process's, or another's."""
        mark = f"XDG_RUNTIME_DIR={self.folder}".encode()
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                parent = int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1])
                if (parent == (of or os.getpid())
                        and mark in (entry / "environ").read_bytes().split(b"\0")):
                    yield int(entry.name)

    def start_daemon(self, flags: Sequence[str] = ()) -> Process:
        self._daemons.append(start_daemon(self.folder, flags, self.environment))
        self.environment["TIERUP_SERVER"] = daemon_address(self.folder)
        return self._daemons[-1]

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(
        self,
        command: Command,
        *,
        environment: Mapping[str, str] | None = None,
        stdin: str = "",
        cwd: Path | None = None,
        timeout: float = 120,
        meanwhile: Callable[[Process], None] | None = None,
    ) -> Result:
        """Runs a command to its end, and calls `meanwhile` once it has started.

        An empty value in `environment` unsets the variable.
        """
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
            # A child that outlives the command may be writing there. Closing removes the rest.
            tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as scratch,
        ):
            given.write(stdin.encode())
            given.seek(0)
            stats = Path(scratch, "stats.json")
            variables = {**self.environment, "TIERUP_STATS": str(stats), **(environment or {})}
            variables = {name: value for name, value in variables.items() if value}
            start = time.perf_counter()
            with subprocess.Popen(
                command, stdin=given, stdout=out, stderr=err, env=variables, cwd=cwd or self.folder
            ) as process:
                try:
                    if meanwhile:
                        meanwhile(process)
                    status = process.returncode if has_ended(process, timeout) else None
                    seconds = time.perf_counter() - start
                finally:
                    # A wrapper's child would go on running.
                    for child in self.processes(process.pid) if process.poll() is None else ():
                        with contextlib.suppress(ProcessLookupError):
                            os.kill(child, signal.SIGKILL)
                    process.kill()
            out.seek(0)
            err.seek(0)
            return Result(
                status,
                out.read().decode(errors="backslashreplace"),
                err.read().decode(errors="backslashreplace"),
                seconds,
                json.loads(stats.read_text() or "{}") if stats.exists() else {})

    def measure(self, command: Command, **options: Any) -> Result:
        """Like `run`, with the peak memory. A signal that ends the program is 128 + its number."""
        # A process's peak includes that of its parent at the fork, and GNU time is a small parent.
        usage = self.write("peak-memory", "0")
        result = self.run(
            ["time", "--quiet", "--format=%M", f"--output={usage}", *command], **options)
        return replace(result, peak_mib=int(usage.read_text() or 0) / 1024)
