"""tierup-python stands in for Python: the ways to start it, its tools and its C extensions."""

import shutil
import signal
import tempfile
import time

from tests.clients.support import EAGER, WAITING, wait_for_file
from tests.python.support import HOT_LOOP, PythonTest
from tools.languages import BUILT_PYTHONS, PYTHON, PYTHON_PACKAGES
from tools.sandbox import Process, Result
from tools.verdict import difference

WITH_PACKAGE = EAGER | {"PYTHONPATH": str(PYTHON_PACKAGES)}
UNSUPPORTED = r"^tierup: .*3\.14 or 3\.15.*without the JIT\n$"


class SharedDaemonTest(PythonTest):
    uses_shared_daemon = True

    def assert_native_like_stock(self, program: str) -> Result:
        result = self.assert_like_stock([self.sandbox.write("program.py", program)], EAGER)
        self.assertEqual(result.status, 0, result.stderr)
        self.assert_ran_natively(result)
        return result


class SmallStacks(SharedDaemonTest):
    def test_recursion_through_c_goes_as_deep_as_stocks(self) -> None:
        script = self.sandbox.write("deep.py", """
import functools, threading
def by_map(n): return list(map(step, [n]))
def by_generator(n): return sum(step(m) for m in [n])
def by_key(n): return max([n], key=step)
def by_partial(n): return functools.reduce(lambda _, m: step(m), [n], 0)
def step(n):
    global deepest
    deepest = n
    return n < limit and through(n + 1) and 0
def below(frames): return below(frames - 1) if frames else step(0)
def work():
    global limit, through
    for through in by_map, by_generator, by_key, by_partial:
        limit = 10
        for _ in range(100): below(20)
        limit = 1000
        try: below(200)
        except RecursionError: print(deepest)
threading.stack_size(128 * 1024)
thread = threading.Thread(target=work)
thread.start()
thread.join()
print(threading.stack_size())
""")
        stock, ours = (self.sandbox.run([program, script], environment=EAGER)
                       for program in (PYTHON.stock, PYTHON.client))
        self.assert_ran_natively(ours)
        (*limits, size), (*depths, own_size) = stock.stdout.split(), ours.stdout.split()
        self.assertEqual((len(limits), own_size), (4, size))
        for limit, depth in zip(limits, depths, strict=True):
            self.assertGreaterEqual(int(depth), int(limit))


class CommandLine(SharedDaemonTest):
    def test_options(self) -> None:
        show = "import sys, os; print(sys.argv, sys.path[0], sys.flags, os.getenv('LD_PRELOAD'))"
        script = str(self.sandbox.write("show.py", show))
        for arguments in (
            ["-V"], ["-c", show, "x"], ["-I", "-c", show], ["-OO", script, "", "two words"],
            ["-m", "show", "-v"], ["-S", "--", script], ["missing.py"], ["-c", "1 / 0"],
        ):
            with self.subTest(arguments):
                self.assert_like_stock(arguments)

    def test_standard_input(self) -> None:
        self.assert_ran_natively(self.assert_like_stock([], EAGER, stdin=HOT_LOOP))

    def test_exit_codes(self) -> None:
        for ending, status in (("raise SystemExit(7)", 7), ("weigh(None)", 1)):
            with self.subTest(ending):
                result = self.assert_like_stock(["-c", HOT_LOOP + ending], EAGER)
                self.assertEqual(result.status, status)
                self.assert_ran_natively(result)


class Choice(SharedDaemonTest):
    def make_environment(self, python: str) -> str:
        prefix = tempfile.mkdtemp(dir=self.sandbox.folder)
        self.sandbox.run([python, "-m", "venv", "--without-pip", prefix])
        return prefix

    def show_prefix(self, **variables: str) -> Result:
        return self.sandbox.run([PYTHON.client, "-c", f"{HOT_LOOP}import sys; print(sys.prefix)"],
                                environment=EAGER | {"TIERUP_PYTHON": ""} | variables)

    def test_active_environment_gets_its_own_client(self) -> None:
        for python in BUILT_PYTHONS:
            prefix = self.make_environment(python)
            for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
                with self.subTest(python=python, variable=variable):
                    result = self.show_prefix(**{variable: prefix})
                    self.assertEqual((result.stdout.split()[-1], result.stderr), (prefix, ""))
                    self.assert_ran_natively(result)

    def test_setting_goes_before_the_environment(self) -> None:
        named, active = (self.make_environment(each) for each in (BUILT_PYTHONS[-1], PYTHON.stock))
        result = self.show_prefix(TIERUP_PYTHON=f"{named}/bin/python", VIRTUAL_ENV=active)
        self.assertEqual(result.stdout.split()[-1], named)
        self.assert_ran_natively(result)
        missing = self.show_prefix(TIERUP_PYTHON="no-such-python")
        self.assertEqual(missing.status, 127)
        self.assertIn("cannot run no-such-python", missing.stderr)

    def test_unsupported_environment_runs_with_one_line(self) -> None:
        prefix = self.make_environment(self.unsupported_python())
        result = self.show_prefix(VIRTUAL_ENV=prefix)
        self.assertEqual(result.stdout.split()[-1], prefix)
        self.assertRegex(result.stderr, UNSUPPORTED)
        self.assert_ran_natively(self.show_prefix(CONDA_PREFIX=prefix, CONDA_DEFAULT_ENV="base"))

    def test_version_with_no_client_says_so(self) -> None:
        packages = self.sandbox.folder / "packages"
        shutil.copytree(PYTHON_PACKAGES / "tierup", packages / "tierup",
                        ignore=shutil.ignore_patterns("_tierup.*"))
        for arguments in (["-m", "tierup", "-c", ""], ["-c", "import tierup; tierup.enable()"]):
            result = self.sandbox.run([PYTHON.stock, *arguments],
                                      environment={"PYTHONPATH": str(packages)})
            self.assertRegex(result.stderr, r"^tierup: .*no client for Python 3\.\d+;.*JIT\n$")


class Counters(SharedDaemonTest):
    def test_shutting_down_is_no_invalidation(self) -> None:
        program = """
class Point:
    def __init__(self, x): self.x = x
def double(point): return point.x * 2
def run():
    total = 0
    for i in range(2000): total += double(Point(i))
    return total
print(run())
"""
        self.assertEqual(self.assert_native_like_stock(program).stats["invalidations"], 0)
        changed = self.assert_native_like_stock(program + "double = None")
        self.assertGreater(changed.stats["invalidations"], 0)


class Package(SharedDaemonTest):
    def assert_works(self, *arguments: str) -> None:
        result = self.sandbox.run([PYTHON.stock, *arguments], environment=WITH_PACKAGE)
        self.assertIsNone(difference(self.sandbox.run([PYTHON.stock, "-c", HOT_LOOP]), result))
        self.assert_ran_natively(result)

    def test_as_a_module(self) -> None:
        self.assert_works("-m", "tierup", str(self.sandbox.write("hot.py", HOT_LOOP)))
        self.assert_works("-Bm", "tierup", "-c", HOT_LOOP)

    def test_builtins_keep_their_hashes(self) -> None:
        self.assert_works("-c", f"""
import _thread, sys, tierup
generator = (n for n in ())
def builtins(): return sum, max, id, sys.settrace, "".join, generator.send, _thread.start_new, len
hashes = [hash(each) for each in builtins()]
tierup.enable()
assert [hash(each) for each in builtins()] == [each.__hash__() for each in builtins()] == hashes
assert _thread.start_new == _thread.start_new_thread
from concurrent import interpreters
other = interpreters.create()
other.exec("assert '__hash__' not in vars(type(len).__subclasses__()[0])")
other.close()
{HOT_LOOP}""")

    def test_enable(self) -> None:
        self.assert_works("-c", f"import tierup; tierup.enable()\n{HOT_LOOP}")

    def test_disable(self) -> None:
        program = f"import tierup; tierup.enable(); tierup.disable()\n{HOT_LOOP}"
        result = self.sandbox.run([PYTHON.stock, "-c", program], environment=WITH_PACKAGE)
        self.assertEqual(result.stats["native_entries"], 0)

    def test_another_version_says_so_in_one_line_and_runs(self) -> None:
        python = self.unsupported_python()
        for arguments in (["-m", "tierup", "-c", "print(1)"],
                          ["-c", "import tierup; tierup.enable(); print(1)"]):
            result = self.sandbox.run([python, *arguments], environment=WITH_PACKAGE)
            self.assertEqual((result.status, result.stdout), (0, "1\n"))
            self.assertRegex(result.stderr, UNSUPPORTED)


class Tools(SharedDaemonTest):
    def test_profiler_counts_every_call(self) -> None:
        result = self.assert_native_like_stock(HOT_LOOP + """
import cProfile
with cProfile.Profile() as profile:
    for i in range(5000): weigh(i)
print([each.callcount for each in profile.getstats() if each.code is weigh.__code__])
""")
        self.assertIn("[5000]", result.stdout)

    def test_coverage_sees_lines_of_compiled_code(self) -> None:
        self.assert_native_like_stock(HOT_LOOP + """
import coverage
measure = coverage.Coverage(data_file=None)
measure.start()
for i in range(5000): weigh(i)
measure.stop()
print(sorted(measure.get_data().lines(__file__)))
""")

    def test_native_code_comes_back_when_a_tool_leaves(self) -> None:
        program = """
import sys
monitoring, lines = sys.monitoring, set()
def weigh(i): return i % 7 * 0.5
def run():
    total = 0.0
    for i in range(60000): total += weigh(i)
    return total
monitoring.use_tool_id(monitoring.COVERAGE_ID, "test")
monitoring.register_callback(
    monitoring.COVERAGE_ID, monitoring.events.LINE,
    lambda code, line: lines.add(line) or monitoring.DISABLE)
monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)
print(run(), sorted(lines))
"""
        rest = "print(run(), sorted(lines))"
        leave = "monitoring.free_tool_id(monitoring.COVERAGE_ID)\n"
        stays = self.assert_like_stock(["-c", program + rest], WAITING)
        self.assertEqual((stays.status, stays.stats["native_entries"]), (0, 0))
        self.assert_ran_natively(self.assert_like_stock(["-c", program + leave + rest], WAITING))

    def test_debugger_steps_out_of_a_hot_loop(self) -> None:
        script = self.sandbox.write("debugged.py", """
def run():
    total = 0
    for i in range(3000):
        total += i
        if i == 2000: breakpoint()
    return total
print(run())
""")
        commands = "p total\n!total = 0\nn\nn\np i\nc\n"
        self.assert_ran_natively(self.assert_like_stock([script], EAGER, stdin=commands))


class Extensions(SharedDaemonTest):
    def test_numpy_and_grpcio_in_either_order(self) -> None:
        self.skip_unless_installed("import grpc")
        # A channel closes in the background, and gRPC logs it if the server stops first.
        quiet = "import os; os.environ['GRPC_VERBOSITY'] = 'ERROR'\n"
        for imports in ("import numpy, grpc\n{}", "{}import grpc, numpy\n"):
            with self.subTest(imports):
                self.assert_native_like_stock(quiet + imports.format(HOT_LOOP) + """
values = numpy.arange(2000.0)
print(sum(weigh(values[i]) for i in range(2000)), numpy.vectorize(weigh)(values).sum())
from concurrent.futures import ThreadPoolExecutor
server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("s", {
    "m": grpc.unary_unary_rpc_method_handler(lambda data, _: b"%f" % weigh(len(data)))})])
server.add_insecure_port("unix:echo.sock")
server.start()
with grpc.insecure_channel("unix:echo.sock") as channel:
    print([channel.unary_unary("/s/m")(b"x" * n) for n in range(30)])
server.stop(None).wait()
""")


class CtrlC(SharedDaemonTest):
    def assert_interrupts(self, spin: str) -> None:
        """`spin` defines spin(n), which is hot after spin(15) and does not return for n = 200."""
        script = self.sandbox.write("spin.py", spin + """
for _ in range(50): spin(15)
open("hot", "w").close()
spin(200)
""")

        def interrupt(process: Process) -> None:
            wait_for_file(process, self.sandbox.folder / "hot")
            # Only makes it likely that the signal finds native code; any moment must do.
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)

        result = self.sandbox.run([PYTHON.client, script], environment=EAGER, meanwhile=interrupt)
        self.assertEqual(result.status, -signal.SIGINT, result.stderr)
        self.assertRegex(result.stderr, r"(?s)in spin\n.*KeyboardInterrupt\n$")

    def test_loop(self) -> None:
        self.assert_interrupts("def spin(n):\n i = 0\n while i != n: i = (i + 1) % 100")

    def test_recursion(self) -> None:
        self.assert_interrupts("def spin(n): return n if n < 2 else spin(n - 1) + spin(n - 2)")
