"""The daemon that the tests of one CTest run share. `start` and `stop` are the fixture's ends."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from tools.sandbox import BIN, Sandbox, daemon_address, start_daemon

# Names a link to the daemon's folder, which is elsewhere because a socket's path must be short.
LINK_VARIABLE = "TIERUP_TEST_DAEMON"
FLAGS = ["--verify-each-pass", "--verify-llvm", "--idle-memory=0"]


def sandbox_with_daemon() -> Sandbox:
    """A sandbox on the shared daemon or, outside CTest, on one of its own."""
    if link := os.environ.get(LINK_VARIABLE):
        return Sandbox(server=daemon_address(Path(link).readlink()))
    sandbox = Sandbox()
    sandbox.start_daemon(FLAGS)
    return sandbox


def start(link: Path) -> None:
    folder = Path(tempfile.mkdtemp(prefix="tierup-"))
    link.symlink_to(folder)
    # An interrupted run never reaches `stop`.
    start_daemon(folder, [*FLAGS, "--idle-exit", "1800"], os.environ)


def stop(link: Path) -> bool:
    """Whether the daemon was still there to stop."""
    folder = link.readlink()
    with Sandbox(server=daemon_address(folder)) as sandbox:
        status, stopped = (sandbox.run([BIN / "tierup", each]) for each in ("status", "stop"))
    print(status.stdout, stopped.stdout, stopped.stderr, sep="")
    if (log := folder / "daemon.log").exists():
        print(log.read_text())
    shutil.rmtree(folder, ignore_errors=True)
    link.unlink()
    return status.status == 0 and stopped.status == 0


def main() -> int:
    link = Path(os.environ[LINK_VARIABLE])
    if sys.argv[1:] == ["stop"]:
        return 0 if stop(link) else 1
    if link.is_symlink():
        stop(link)
    start(link)
    return 0


if __name__ == "__main__":
    sys.exit(main())
