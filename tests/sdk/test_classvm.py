"""What the tutorial's second chapter promises of its VM, with only what is installed."""

import re
import tempfile
import unittest
from pathlib import Path

from tests.clients.support import EAGER, OFF, WAITING
from tests.sdk.installation import CXX, Installation, added_lines
from tools.sandbox import Result, Sandbox
from tools.verdict import difference, jit_fault

CASES = Path(__file__).resolve().parent / "cases"
FIRST_TIER = {"TIERUP_TIER": "first"}
OPTIMIZED = {"TIERUP_TIER": "optimized"}


class ClassVmTest(unittest.TestCase):
    installed: Installation
    source: Path
    build: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="tierup-sdk-"))
        cls.installed = Installation(Path(folder))
        cls.source = cls.installed.examples / "classvm"
        cls.build = cls.installed.build(cls.source)

    def setUp(self) -> None:
        self.sandbox = self.enterContext(Sandbox())

    def sample(self, name: str, size: int) -> Path:
        """The test's build is not optimized, so the program gets a smaller size."""
        text = (self.source / "programs" / f"{name}.cvm").read_text()
        return self.sandbox.write(f"{name}.cvm", re.sub(r"= \d+;", f"= {size};", text, count=1))

    def run_natively(self, program: Path, mode: dict[str, str]) -> Result:
        expected = self.sandbox.run([self.build / "classvm", program])
        self.assertNotEqual(expected.stdout, "")
        result = self.sandbox.run([self.build / "classvm-jit", program], environment=mode)
        self.assertIsNone(difference(expected, result))
        self.assertIsNone(jit_fault(result))
        return result

    def check_all(self, *modes: dict[str, str]) -> None:
        sizes = {"fib": 24, "vectors": 20000, "closures": 20000, "trees": 2}
        for program in [*map(self.sample, sizes, sizes.values()), *CASES.glob("*.cvm")]:
            for mode in modes:
                with self.subTest(program.name, **mode):
                    self.run_natively(program, mode)

    def test_the_jit_adds_at_most_400_lines(self) -> None:
        self.assertLessEqual(added_lines(self.source), 400)

    def test_programs_run_natively_and_as_in_the_interpreter(self) -> None:
        self.sandbox.start_daemon(["--verify-each-pass"])
        self.check_all(EAGER | FIRST_TIER, EAGER | OPTIMIZED, WAITING)

    def test_any_guard_may_exit(self) -> None:
        self.sandbox.start_daemon(["--verify-each-pass", "--stress-exit-seed", "7"])
        self.check_all(EAGER | FIRST_TIER)

    def test_code_that_is_running_survives_eviction(self) -> None:
        stats = self.run_natively(CASES / "globals_change.cvm",
                                  EAGER | {"TIERUP_CODE_LIMIT_KB": "1"}).stats
        self.assertGreater(stats["evictions"], 0)

    def test_the_jit_can_be_off(self) -> None:
        result = self.sandbox.run([self.build / "classvm-jit", CASES / "globals_change.cvm"],
                                  environment=OFF)
        self.assertEqual(result.stdout, "14139901\n20000\n20006\n")
        self.assertEqual(result.stats["native_entries"], 0)

    def test_calls_are_inlined_above_an_operand_stack(self) -> None:
        recording = self.sandbox.folder / "recording"
        self.run_natively(self.sample("vectors", 20000), EAGER | {"TIERUP_RECORD": str(recording)})
        regions = self.sandbox.run(
            [self.installed.prefix / "bin" / "tierup", "compile", recording, "--emit", "region"])
        verdicts = re.findall(r'call of "(Vector.\w+)" at .*: (\w+)', regions.stdout)
        self.assertEqual(set(verdicts), {("Vector.plus", "inlined"), ("Vector.times", "inlined")})

    def test_a_call_that_is_not_inlined_stays_in_native_code(self) -> None:
        self.sandbox.start_daemon(["--no-inline-calls"])
        stats = self.run_natively(self.sample("fib", 24), EAGER).stats
        # There are 150,049 calls, and the SDK counts those that the interpreter makes.
        self.assertLess(stats["native_entries"], 1000)

    def test_objects_that_do_not_escape_are_not_made(self) -> None:
        for name in ("vectors", "closures"):
            with self.subTest(name):
                program = self.sample(name, 100000)
                # Native code leaves for each collection, which follows about 4,096 objects.
                sunk = self.run_natively(program, EAGER | OPTIMIZED).stats["interrupts"]
                self.assertLess(sunk, 5)
        self.sandbox.start_daemon(["--no-sink-allocations"])
        self.assertGreater(self.run_natively(program, EAGER | OPTIMIZED).stats["interrupts"], 50)

    def test_code_is_invalidated(self) -> None:
        for name in ("globals_change", "classes_die"):
            with self.subTest(name):
                stats = self.run_natively(CASES / f"{name}.cvm", WAITING).stats
                self.assertGreater(stats["invalidations"], 0)

    def test_a_link_that_counts_no_hit_is_reported(self) -> None:
        program = CASES / "nested_loops.cvm"
        counted = self.run_natively(program, WAITING)
        self.assertEqual(counted.stats["regions_installed"] - counted.stats["promotions"]
                         - counted.stats["recompiles"], 2)

        careless = """addressOf(+[](void*, int64_t pc) -> tierup_code {
          vm.frame->at = &functionOf(vm.frame->closure).code[pc];
          return [](void*, void*, void*) -> int64_t { return kInterpret; };
        })"""
        source = self.sandbox.write(
            "jit.cpp", (self.source / "jit.cpp").read_text().replace("addressOf(codeAt)", careless))
        others = [file for file in self.build.glob("CMakeFiles/classvm-jit.dir/*.o")
                  if file.name != "jit.cpp.o"]
        vm = self.installed.compile("careless", "tierup", CXX, "-std=c++20", "-DWITH_JIT",
                                    f"-I{self.source}", source, *others)
        result = self.sandbox.run([vm, program], environment=WAITING)
        self.assertEqual((result.status, result.stdout), (0, counted.stdout))
        self.assertRegex(result.stderr,
                         r"^tierup: native code keeps linking to offset 4, .*`link` helper.*\n$")

    def test_a_bad_program_is_refused_with_its_line(self) -> None:
        for text, message in {
            "print 1;\nprint (2;": "line 2: expected ), not ;",
            "print 1.2.3;": "line 1: 1.2.3 is no number",
            "fn f() {": "line 1: expected a name, not the end",
            "print " + "(" * 1000: "line 1: too deeply nested",
            "f(" + "1, " * 300 + "1);": "line 1: too many variables or operands",
        }.items():
            with self.subTest(message):
                result = self.sandbox.run([self.build / "classvm", self.sandbox.write("bad", text)])
                self.assertEqual((result.status, result.stderr), (1, message + "\n"))
