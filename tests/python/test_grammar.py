"""A random program has one right output, whatever state CPython's own caches are in."""

from tests.fuzz.generator import generate
from tests.python.support import PythonTest
from tools.languages import PYTHON
from tools.verdict import difference

SEEDS = range(60)
# CPython does not specialise an instruction while a tool watches it.
WATCH = """
events = sys.monitoring.events
sys.monitoring.use_tool_id(0, "watch")
sys.monitoring.register_callback(0, events.INSTRUCTION, slice)
sys.monitoring.set_events(0, events.INSTRUCTION)
"""
RUN = """
import gc, sys
gc.disable()
{}
exec(compile(open("program.py", "rb").read(), "program.py", "exec"), {{}})
"""


class Grammar(PythonTest):
    def dependence(self, program: str) -> str | None:
        self.sandbox.write("program.py", program)
        usual, watched = (self.sandbox.run([PYTHON.stock, "-S", "-c", RUN.format(start)])
                          for start in ("", WATCH))
        self.assertEqual(usual.status, 0, usual.stderr)
        return difference(usual, watched)

    def test_no_program_depends_on_specialisation(self) -> None:
        for seed in SEEDS:
            with self.subTest(seed):
                if fault := self.dependence(generate(PYTHON, seed)):
                    self.fail(fault)

    def test_one_that_does_is_noticed(self) -> None:
        self.assertIsNotNone(self.dependence("""
import sys
class Counted:
    def __init__(self, x): self.count = sys.getrefcount(x)
print({Counted(object()).count for _ in range(100)})
"""))
