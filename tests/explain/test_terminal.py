"""The report in the terminal names what is wrong with programs whose faults are known."""

import re
import shutil

from tests.clients.support import EAGER
from tests.explain.support import CASES, ExplainTest, needs_python, samples_in, section
from tools.languages import LUA


class Lua(ExplainTest):
    suffix = ".lua"
    # Line numbers in the cases.
    unstable_sum, read_of_scale, call_of_first, call_of_library = 4, 5, 7, 5
    why_exit = "The code was compiled for 'sum' as int, and met"
    why_not_first = "it is too long"

    def report_on(self, case: str, *options: str) -> str:
        self.record(CASES / (case + self.suffix))
        return self.explain(*options)

    def test_unstable_types(self) -> None:
        report = self.report_on("unstable")
        findings = section(report, "Findings")
        self.assertIn(f"unstable{self.suffix}:{self.unstable_sum} meets more than one", findings)
        self.assertRegex(findings, r"The '\+' meets \(int, int\), .*float")
        self.assertIn(self.why_exit, section(report, "Exits"))

    def test_invalidation(self) -> None:
        self.assertRegex(
            section(self.report_on("global"), "Invalidations"),
            r"^ +\d+  The global 'scale' was assigned\.\n"
            rf" +Assumed at global{self.suffix}:{self.read_of_scale}  \| .*% 7 \* scale\n$")

    def test_the_end_of_the_program_is_no_invalidation(self) -> None:
        self.assertIn(", 0 invalidations.", self.report_on("calls"))

    def test_calls_that_are_not_inlined(self) -> None:
        calls = section(self.report_on("calls"), "Lines with calls that are not inlined")
        self.assertRegex(calls, rf":{self.call_of_first}  \| .*first\(i, 1, 2\)\n"
                                rf".* is not inlined: {re.escape(self.why_not_first)}\.\n")
        self.assertIn("is not inlined: too deep a recursion.", calls)
        self.assertNotIn("double", calls)

    def test_top(self) -> None:
        self.assertRegex(self.report_on("calls", "--top", "2"),
                         r"\nHottest lines \(2 of \d+\)\n( .*\n){2}\n")

    def test_without_samples_it_claims_no_times(self) -> None:
        report = self.report_on("calls")
        self.assertEqual(samples_in(report), 0)
        self.assertIn("shares of the profiled work, not of time", report)
        self.assertEqual(section(report, "Time"), "")

    def test_the_source_is_in_the_recording(self) -> None:
        program = self.sandbox.folder / f"gone{self.suffix}"
        shutil.copy(CASES / f"calls{self.suffix}", program)
        self.record(program)
        program.unlink()
        self.assertIn("first(i, 1, 2)", self.explain())

    def test_samples_find_native_code(self) -> None:
        report = self.explain_with_samples(CASES / f"global{self.suffix}")
        self.assertRegex(section(report, "Time"), r"%  native code\n")
        self.assertNotIn("garbage collector is busy", report)
        self.assertRegex(section(report, "Hottest lines"), r"^.*(% 7 \* scale|for i .*count)")

    def test_samples_find_the_slow_line(self) -> None:
        report = self.explain_with_samples(CASES / f"library{self.suffix}")
        line = f"library{self.suffix}:{self.call_of_library}"
        self.assertRegex(section(report, "Hottest lines"), rf"^ +\d+%  {line} ")
        self.assertRegex(section(report, "Findings"), rf"^ +\d+%  {line} spends its time in ")


@needs_python
class Python(Lua):
    suffix = ".py"
    unstable_sum, read_of_scale, call_of_first, call_of_library = 6, 7, 10, 7
    why_exit = "The '+' was compiled for (int, int), and met (int, float)."
    why_not_first = "it has a loop"


class Collector(ExplainTest):
    def test_it_is_found_in_both_of_luas_modes(self) -> None:
        for mode in ("generational", "incremental"):
            with self.subTest(mode):
                report = self.explain_with_samples(self.sandbox.write("garbage.lua", f"""
                    collectgarbage("{mode}")
                    local kept = {{}}
                    for i = 1, 200 * tonumber(arg[1]) do kept[i % 50000] = {{{{}}}} end
                """))
                self.assertRegex(section(report, "Time"), r"%  garbage collection\n")


class NoDaemon(ExplainTest):
    def test_it_is_the_first_finding(self) -> None:
        self.sandbox.environment["TIERUP_SERVER"] = f"unix:{self.sandbox.folder}/absent.sock"
        result = self.sandbox.run(
            [LUA.client, CASES / "calls.lua", "300"],
            environment=EAGER | {"TIERUP_RECORD": str(self.recording)})
        self.assertEqual(result.status, 70, result.stderr)
        self.assertRegex(section(self.explain(), "Findings"),
                         r"^.*The VM had no daemon .*\n.*absent\.sock")
