"""With %p in its name, each process has a recording of its own."""

from tests.clients.support import EAGER
from tests.explain.support import ExplainTest, needs_python, section
from tools.languages import PYTHON

PRELUDE = """import os, subprocess, sys, time
def parse(text):
    try: return float(text)
    except (TypeError, ValueError): pass
def spin():
    stop = time.thread_time() + 0.6
    while time.thread_time() < stop: bytes(10 ** 6).upper()
def main(texts):
    for text in texts: parse(text)
main(["1"] * 3000)
"""


@needs_python
class Children(ExplainTest):
    def reports_of(self, source: str, warning: str = "") -> list[str]:
        """For each process id that the program prints."""
        result = self.sandbox.run([PYTHON.client, self.sandbox.write("app.py", PRELUDE + source)],
                                  environment=EAGER | {"TIERUP_RECORD": "run-%p"})
        self.assertEqual(result.status, 0, result.stderr)
        self.assertRegex(result.stderr, rf"\A{warning}\Z")
        reports = []
        for process in result.stdout.split():
            self.recording = self.sandbox.folder / f"run-{process}"
            reports.append(self.explain("--top", "100"))
        return reports

    def test_a_forked_child_has_its_parents_code_and_its_own_runs(self) -> None:
        parent, child = self.reports_of(
            "parse('x')\n"
            "if (child := os.fork()) == 0: parse(None); spin(); sys.exit()\n"
            "os.wait(); print(os.getpid(), child)\n")
        for report, own, other in (parent, "Value", "Type"), (child, "Type", "Value"):
            self.assertIn(f"{own}Error was raised", section(report, "Exits"))
            self.assertNotIn(f"{other}Error was raised", section(report, "Exits"))
        self.assertRegex(section(child, "Hottest lines"), r"^ +\d+%  app\.py:7 ")
        self.assertNotIn("app.py:7 ", section(parent, "Hottest lines"))

    def test_a_child_that_is_started(self) -> None:
        reports = self.reports_of(
            "parse('x'); print(os.getpid(), flush=True)\n"
            "if len(sys.argv) == 1: subprocess.run([sys.executable, __file__, 'child'])\n")
        self.assertEqual(["ValueError was raised" in report for report in reports], [True, True])

    def test_the_parents_file_is_gone(self) -> None:
        self.reports_of(
            "os.unlink(f'run-{os.getpid()}')\n"
            "if os.fork() == 0: parse(None); sys.exit()\n"
            "assert os.wait()[1] == 0\n",
            r"tierup: cannot record to .*: cannot read the start of it from .*run-\d+\n"
            r"tierup: cannot record to .*: No such file or directory\n")
