"""The report says whether the JIT was worth its own work."""

from tests.explain.support import (
    CASES,
    EVENT,
    ExplainTest,
    field,
    frame,
    frames_of,
    needs_python,
    section,
)

LOSES = "In this run, the JIT's own work outweighs its gain"
EVEN = "In this run, the JIT may gain no more than its own work costs"
WINS = "In this run, the JIT gains more than its own work costs"
INTERPRETER, JIT, EXIT = (field(2, landmark) for landmark in (1, 3, 4))
CODE_ADDRESS = 0x1000
NATIVE = field(3, CODE_ADDRESS)
RUNTIME = NATIVE + field(4, 1)


class Verdict(ExplainTest):
    def report_on(self, samples: dict[bytes, int]) -> str:
        """The interpreter has the rest of 100 samples."""
        self.record(CASES / "unstable.lua")
        # The first Installed event again, at an address that the samples can name.
        installed = next(payload for kind, payload in frames_of(self.recording.read_bytes())
                         if kind == EVENT and payload[0] >> 3 == 6)
        with self.recording.open("ab") as file:
            file.write(frame(EVENT, installed + field(6, field(2, CODE_ADDRESS))))
        for fields, count in (samples | {INTERPRETER: 100 - sum(samples.values())}).items():
            self.add_samples(count, fields)
        return self.explain()

    def test_a_loss_is_the_first_finding(self) -> None:
        report = self.report_on({JIT: 12, EXIT: 3, NATIVE: 1, RUNTIME: 4})
        for heading in "Findings", "Cost and gain":
            self.assertEqual([row.strip() for row in section(report, heading).splitlines()[:4]], [
                f"15%  {LOSES}",
                "Its work took 12% of the run, and exits 3%.",
                "Native code and the runtime ran for 5%, and must be 4.00 times as fast as the "
                "interpreter to repay that.",
                "They are estimated to save at most 6%."])

    def test_verdicts(self) -> None:
        for samples, verdict in (
            ({JIT: 10}, LOSES),
            ({EXIT: 30, NATIVE: 3, RUNTIME: 20}, LOSES),
            ({JIT: 1}, EVEN),
            ({JIT: 10, NATIVE: 8, RUNTIME: 28}, EVEN),
            # A little plain arithmetic may save much.
            ({JIT: 15, NATIVE: 2}, EVEN),
            ({JIT: 5, NATIVE: 60, RUNTIME: 10}, WINS),
        ):
            with self.subTest(samples):
                report = self.report_on(samples)
                self.assertIn(verdict, section(report, "Cost and gain"))
                self.assertEqual(LOSES in section(report, "Findings"), verdict == LOSES)

    def test_there_is_none_without_samples(self) -> None:
        self.record(CASES / "unstable.lua")
        self.assertEqual(section(self.explain(), "Cost and gain"), "")

    @needs_python
    def test_code_that_is_thrown_away_once_it_is_compiled(self) -> None:
        self.record(self.write("program.py", """
            import time
            code = compile("for i in range(40):" + "\\n i += 1" * 30, "copy", "exec")
            while time.thread_time() < 0.5:
                exec(code.replace(), {})
        """), sample="on")
        # The verdict on such a run depends on timing, so the tests above have it.
        self.assertRegex(section(self.explain(), "Cost and gain"), r"Its work took [1-9]")
