"""Programs that must print what stock prints, in stock's memory plus 10% and 8 MB.

They run with the default thresholds and wait for each reply. Eager mode would compile all of the
libraries that they import, and hold more code than any real run does.
"""

from pathlib import Path

from tests.clients.support import WAITING
from tests.python.support import PythonTest
from tests.sdk.installation import CC
from tools.languages import PYTHON
from tools.verdict import difference

CASES = Path(__file__).parent / "cases"
ALLOWED_FACTOR = 1.1
ALLOWED_MIB = 8e6 / 2**20


class Footprint(PythonTest):
    uses_shared_daemon = True

    def check(self, program: Path, **variables: str) -> None:
        self.skip_unless_installed(program.read_text())
        stock, result = (
            self.sandbox.measure([interpreter, program], environment=WAITING | variables)
            for interpreter in (PYTHON.stock, PYTHON.client))
        self.assertEqual(stock.status, 0, stock.stderr)
        if fault := difference(stock, result):
            self.fail(fault)
        self.assert_ran_natively(result)
        self.assertLessEqual(result.peak_mib, stock.peak_mib * ALLOWED_FACTOR + ALLOWED_MIB)

    def test_programs(self) -> None:
        for program in sorted(CASES.glob("waiting/*.py")):
            with self.subTest(program.stem):
                self.check(program)

    def test_another_module_called_math(self) -> None:
        include = self.sandbox.run(
            [PYTHON.stock, "-c", "import sysconfig; print(sysconfig.get_path('include'))"])
        (self.sandbox.folder / "shapes").mkdir()
        built = self.sandbox.run([CC, "-shared", "-fPIC", "-I", include.stdout.strip(),
                                  CASES / "other_math/math.c", "-o", "shapes/math.so", "-lm"])
        self.assertEqual(built.status, 0, built.stderr)
        self.check(CASES / "other_math/program.py", PYTHONPATH=str(self.sandbox.folder))
