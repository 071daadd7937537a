"""The census, and the runner of sliced programs."""

import sys

from bench.suites import CENSUS, find_programs
from tests.python.support import PythonTest
from tools.languages import PYTHON
from tools.sandbox import BIN, ROOT, Result

# Python's compiler never emits these.
NEVER_EMITTED = ["CACHE", "EXIT_INIT_CHECK", "INTERPRETER_EXIT", "RESERVED"]


class Benchmarks(PythonTest):
    def bench(self, *options: str) -> Result:
        return self.sandbox.run([sys.executable, "-m", "bench", "--runs=1", *options],
                                environment={"TIERUP_BIN_DIR": str(BIN)}, cwd=ROOT)

    def test_census_runs_every_opcode(self) -> None:
        loops = [f"{each.kind}.{each.name}" for each in find_programs(CENSUS, PYTHON)]
        result = self.sandbox.run(
            [PYTHON.stock, "-m", "tests.python.executed_opcodes", *loops], cwd=ROOT)
        self.assertEqual(result.stdout.split(), NEVER_EMITTED, result.stderr)

    def test_census_gives_the_worst_beside_the_mean(self) -> None:
        result = self.bench("--census", "int_bits", "global_writes")
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        self.assertNotIn("no native code ran", result.stdout)
        rows = [line.split("|") for line in result.stdout.splitlines() if line.endswith("x |")]
        ratios = {row[1].strip(): float(row[3].split()[-1].strip("x")) for row in rows}
        low, high = sorted((ratios["int_bits"], ratios["global_writes"]))
        self.assertEqual(ratios["worst: census"], low)
        self.assertTrue(low <= ratios["mean: census"] <= high, ratios)

    def test_pyperformance_program_gets_its_argument_and_packages(self) -> None:
        self.sandbox.write("packages/helper.py", "def work(n):\n for i in range(n): n += i")
        self.sandbox.write("pyperformance/data-files/benchmarks/bm_argparse/run_benchmark.py", """
import helper, pyperf
runner = pyperf.Runner()
runner.argparser.add_argument("part", choices=["subparsers"])
runner.bench_func(runner.parse_args().part, helper.work, 1000)
""")
        result = self.bench(f"--suite={self.sandbox.folder}", "--columns=settled",
                            f"--packages={self.sandbox.folder / 'packages'}")
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"\| argparse_subparsers +\| +\d+ .s \| +[\d.]+x \|")
