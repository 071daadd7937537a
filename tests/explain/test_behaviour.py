"""A program that is recorded and sampled does what it does under the stock interpreter."""

import textwrap

from tests.clients.support import EAGER
from tests.explain.support import ExplainTest, needs_python, samples_in
from tools.languages import LUA, PYTHON, Language
from tools.sandbox import Result
from tools.verdict import difference, jit_fault

# The first call starts the sampler. CPU time, which a busy machine does not shorten, gives samples.
PRELUDE = """
import os, signal, sys, time
def spin(seconds=0.1):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        result = 0
        for i in range(2000):
            result += i
spin()
"""


class BehaviourTest(ExplainTest):
    def run_both(self, language: Language, source: str) -> tuple[Result, Result]:
        program = self.sandbox.write("program" + language.suffix, source)
        environment = EAGER | {"TIERUP_RECORD": str(self.recording)}
        stock, result = (self.sandbox.run([interpreter, program], environment=environment)
                         for interpreter in (language.stock, language.client))
        self.assertEqual(stock.status, 0, stock.stderr)
        self.assertGreater(samples_in(self.explain()), 0)
        return stock, result


class Lua(BehaviourTest):
    def test_coroutines_errors_and_a_stack_that_moves(self) -> None:
        stock, result = self.run_both(LUA, """
            local function deep(n) if n == 0 then return coroutine.yield(1) end
              return 1 + deep(n - 1) end
            local function round()
              local resume = coroutine.wrap(function() error(deep(150)) end)
              resume()
              local _, depth = pcall(resume, 0)
              return depth
            end
            local stop = os.clock() + 0.5
            repeat assert(round() == 150) until os.clock() > stop
            print(round(), io.popen("sleep 0.05; echo child"):read("a"))
        """)
        self.assertIsNone(difference(stock, result))
        self.assertIsNone(jit_fault(result))


@needs_python
class Python(BehaviourTest):
    def assert_like_stock(self, source: str) -> None:
        stock, result = self.run_both(PYTHON, PRELUDE + textwrap.dedent(source))
        self.assertIsNone(difference(stock, result))

    def test_no_system_call_is_interrupted(self) -> None:
        # Python's own wrappers would try again.
        self.assert_like_stock("""
            import ctypes
            libc, failures = ctypes.CDLL(None), 0
            end = time.monotonic() + 0.7
            while time.monotonic() < end:
                failures += libc.usleep(1) != 0 or libc.poll(None, 0, 0) != 0
            print(failures)
        """)

    def test_the_interval_timers_are_the_programs(self) -> None:
        self.assert_like_stock("""
            for timer, number in ((signal.ITIMER_PROF, signal.SIGPROF),
                                  (signal.ITIMER_VIRTUAL, signal.SIGVTALRM),
                                  (signal.ITIMER_REAL, signal.SIGALRM)):
                calls = []
                signal.signal(number, lambda number, _: calls.append(number))
                print(signal.setitimer(timer, 0.01))
                while not calls:
                    spin(0.01)
                spin(0.03)
                print(calls)
        """)

    def test_every_signal_is_reset(self) -> None:
        self.assert_like_stock("""
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(number, signal.SIG_DFL)
            spin()
            print("alive")
        """)

    def test_fork_threads_and_exec(self) -> None:
        self.assert_like_stock("""
            if os.fork() == 0:
                spin()
                sys.exit(3)
            print(os.wait()[1], flush=True)
            import threading
            thread = threading.Thread(target=spin)
            thread.start()
            spin()
            thread.join()
            os.execvp("sh", ["sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo"])
        """)

    def test_the_program_takes_the_recordings_name(self) -> None:
        stock, result = self.run_both(PYTHON, PRELUDE + textwrap.dedent("""
            open("recording", "a").close()
            os.rename("recording", "moved")
            open("recording", "w").close()
            spin()
            print(sum(i * i for i in range(100000)))
            os.rename("recording", "own")
            os.rename("moved", "recording")
        """))
        self.assertEqual((result.status, result.stdout), (0, stock.stdout))
        self.assertEqual((self.sandbox.folder / "own").read_bytes(), b"")
        self.assertIn("another file has taken its name", result.stderr)
