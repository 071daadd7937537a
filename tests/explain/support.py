"""What the tests of `tierup explain` share."""

import re
import struct
import textwrap
import unittest
from collections.abc import Iterator
from pathlib import Path

from tests.clients.shared_daemon import sandbox_with_daemon
from tests.clients.support import EAGER
from tools.languages import BY_SUFFIX, PYTHON
from tools.sandbox import BIN, Result

CASES = Path(__file__).parent / "cases"
needs_python = unittest.skipUnless(PYTHON.is_built, "the Python client is not built")
HEADER = b"tierup recording 1\n"
MESSAGE, EVENT = 1, 5


def frame(kind: int, payload: bytes) -> bytes:
    return struct.pack("<IB", len(payload), kind) + payload


def frames_of(recording: bytes) -> Iterator[tuple[int, bytes]]:
    position = len(HEADER)
    while position < len(recording):
        size, kind = struct.unpack_from("<IB", recording, position)
        position += 5 + size
        yield kind, recording[position - size:position]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    """Of a protobuf message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def section(report: str, heading: str) -> str:
    """The rows under a heading of the terminal's report; empty if it has no such heading."""
    found = re.search(rf"^{heading}(?: \(\d+ of \d+\))?\n((?: .*\n)+)", report, re.M)
    return found[1] if found else ""


def samples_in(report: str) -> int:
    found = re.search(r"([\d,]+) samples?\b", report)
    return int(found[1].replace(",", "")) if found else 0


class ExplainTest(unittest.TestCase):
    def setUp(self) -> None:
        self.sandbox = self.enterContext(sandbox_with_daemon())
        self.recording = self.sandbox.folder / "recording"

    def record(self, program: Path, rounds: int = 300, sample: str = "off",
               mode: dict[str, str] = EAGER) -> None:
        """In eager mode and without samples, a program gives the same report on every run."""
        result = self.sandbox.run(
            [BY_SUFFIX[program.suffix].client, program, str(rounds)],
            environment=mode | {"TIERUP_RECORD": str(self.recording), "TIERUP_SAMPLE": sample})
        self.assertEqual((result.status, result.stderr), (0, ""))

    def write(self, name: str, source: str) -> Path:
        """The source starts after a newline, at line 1."""
        return self.sandbox.write(name, textwrap.dedent(source).removeprefix("\n"))

    def add_samples(self, count: int, fields: bytes) -> None:
        """Samples of a millisecond each, with these fields of journal.proto's Sample."""
        with self.recording.open("ab") as file:
            file.write(count * frame(EVENT, field(10, field(1, 1000) + fields)))

    def try_to_explain(self, *options: str | Path) -> Result:
        return self.sandbox.run([BIN / "tierup", "explain", self.recording, *options])

    def explain(self, *options: str | Path) -> str:
        result = self.try_to_explain(*options)
        self.assertEqual((result.status, result.stderr), (0, ""))
        return result.stdout

    def explain_with_samples(self, program: Path) -> str:
        """Runs ever more rounds until there are samples enough, however fast the machine is."""
        for doublings in range(0, 20, 2):
            self.record(program, 1000 << doublings, sample="")
            if samples_in(report := self.explain()) >= 60:
                return report
        self.fail(f"too few samples:\n{report}")
