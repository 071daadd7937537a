"""Watches the daemon of a sandbox: when it is idle, and how much CPU time it has had."""

import re
import time

from tools.sandbox import BIN, Sandbox

LONGEST_WAIT_SECONDS = 600


def _status(sandbox: Sandbox, row: str) -> str | None:
    """None if there is no daemon."""
    output = sandbox.run([BIN / "tierup", "status"]).stdout
    found = re.search(rf"^{row} +(\S+)", output, re.MULTILINE)
    return found[1] if found else None


def wait_until_idle(sandbox: Sandbox) -> None:
    """Until it has no client, and has compiled all that its clients left."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while _status(sandbox, "idle") == "no":
        if time.monotonic() > deadline:
            raise RuntimeError(f"the daemon is still busy after {LONGEST_WAIT_SECONDS} s")
        time.sleep(0.05)


def cpu_seconds(sandbox: Sandbox) -> float:
    """Of the daemon and its workers, so far."""
    return float(_status(sandbox, "cpu time") or 0)
