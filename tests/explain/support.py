"""What the tests of `tierup explain` share."""

import re
import unittest
from pathlib import Path

from tests.clients.shared_daemon import sandbox_with_daemon
from tests.clients.support import EAGER
from tools.languages import BY_SUFFIX, PYTHON
from tools.sandbox import BIN, Result

CASES = Path(__file__).parent / "cases"
needs_python = unittest.skipUnless(PYTHON.is_built, "the Python client is not built")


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

    def record(self, program: Path, rounds: int = 300, sample: str = "off") -> None:
        """In eager mode and without samples, a program gives the same report on every run."""
        result = self.sandbox.run(
            [BY_SUFFIX[program.suffix].client, program, str(rounds)],
            environment=EAGER | {"TIERUP_RECORD": str(self.recording), "TIERUP_SAMPLE": sample})
        self.assertEqual((result.status, result.stderr), (0, ""))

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
