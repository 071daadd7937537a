"""Sites that wait for their turn to ask for code are not counted, and still get their turn."""

import re
import signal

from tests.clients.support import wait_for_file, wait_until
from tests.python.support import PythonTest
from tools.languages import PYTHON
from tools.sandbox import Process, daemon_address

NAMES = [f"hot_{k}" for k in range(10)]
# The daemon logs only the names of functions that are in a file.
DEFINITIONS = "\n".join(f"def {name}(): return {k}" for k, name in enumerate(NAMES))
# Calls go by way of C, so that none is inlined, and each function asks for code of its own.
PRELUDE = f"""
import opcode, operator, os, sys, time
{DEFINITIONS}
functions = [globals()[name] for name in {NAMES}]

def has(function, name):
    return opcode.opmap[name] in function.__code__._co_code_adaptive[::2]

def call_each(rounds):
    for _ in range(rounds): list(map(operator.call, functions))
"""
PROGRAM = PRELUDE + """
call_each(10000)
rested = set()
while len(rested) < len(functions):
    call_each(100)
    rested.update(each for each in functions if not has(each, "INSTRUMENTED_RESUME"))
    if len(rested) == len(functions) - 1:
        # One site keeps watch for the rest, until it stays away. A new loop wakes the others.
        time.sleep(0.02)
        exec("for _ in range(20000): list(map(operator.call, rested))")
open("waiting", "w").close()
while not os.path.exists("done"):
    call_each(1000)
"""
WITH_TOOLS = PRELUDE + """
def rest():
    while all(has(each, "INSTRUMENTED_RESUME") for each in functions) and is_client: call_each(1000)
call_each(1)
is_client = has(functions[0], "INSTRUMENTED_RESUME")
seen = []

rest()
sys.settrace(lambda frame, event, _: seen.append(frame.f_code.co_name))
call_each(50)
sys.settrace(None)

rest()
sys.monitoring.use_tool_id(1, "test")
sys.monitoring.register_callback(
    1, sys.monitoring.events.PY_START,
    lambda code, _: seen.append(code.co_name) or sys.monitoring.DISABLE)
sys.monitoring.set_events(1, sys.monitoring.events.PY_START)
call_each(1)
# The rest is overdue by then.
time.sleep(0.15)
call_each(50)
print(seen)
"""
CROWD_SIZE = 40
CROWD = PRELUDE + "".join(
    f"def lukewarm_{k}(x=1): return x{' * 3 % 7' * 20}\n" for k in range(CROWD_SIZE)) + f"""
crowd = [globals()[f"lukewarm_{{k}}"] for k in range({CROWD_SIZE})]
def call_crowd():
    for each in crowd: each()
"""
OPTIMIZED_AT_ONCE = {"TIERUP_WAIT": "on", "TIERUP_WARM_START": "off", "TIERUP_TIER": "optimized"}


class Resting(PythonTest):
    def test_queued_functions_rest_and_still_get_their_code(self) -> None:
        daemon = self.sandbox.start_daemon(["--log-level=debug"])
        daemon.send_signal(signal.SIGSTOP)
        log = self.sandbox.folder / "daemon.log"

        def thaw(process: Process) -> None:
            wait_for_file(process, self.sandbox.folder / "waiting")
            daemon.send_signal(signal.SIGCONT)
            wait_until(lambda: all(name in log.read_text() for name in NAMES), "every compile")
            self.sandbox.write("done", "")

        script = self.sandbox.write("program.py", PROGRAM)
        result = self.sandbox.run([PYTHON.client, script], meanwhile=thaw)
        self.assertEqual(result.status, 0, result.stderr)
        self.assert_ran_natively(result)

    def test_with_no_daemon_a_quick_loop_rests_only_if_it_will_end_soon(self) -> None:
        self.sandbox.environment["TIERUP_SERVER"] = daemon_address(self.sandbox.folder)
        result = self.sandbox.run([PYTHON.client, "-c", PRELUDE + """
# They look at their own code, since a call would wake a loop whose rest is over.
def bounded():
    for _ in range(5_000_000): pass
    return bounded.__code__._co_code_adaptive
def endless():
    for i in range(10**12):
        if i == 5_000_000: break
    return endless.__code__._co_code_adaptive
for each in bounded, endless:
    print(opcode.opmap["INSTRUMENTED_JUMP_BACKWARD"] in each()[::2])"""])
        self.assertEqual(result.stdout, "False\nTrue\n", result.stderr)

    def test_script_that_keeps_coming_and_never_repays_is_not_counted(self) -> None:
        result = self.sandbox.run([PYTHON.client, "-c", PRELUDE + """
def is_counted(name, turns):
    exec(f"def {name}():\\n    for _ in range({turns}): pass\\n{name}()", space := {})
    return has(space[name], "INSTRUMENTED_JUMP_BACKWARD")
for _ in range(30): is_counted("same", 4500)
print(is_counted("same", 100), is_counted("other", 100))"""])
        self.assertEqual(result.stdout, "False True\n", result.stderr)

    def test_module_body_is_counted_only_if_it_loops_and_a_later_tool_sees_both(self) -> None:
        result = self.sandbox.run([PYTHON.client, "-c", PRELUDE + """
probe = "print(opcode.opname[sys._getframe().f_code._co_code_adaptive[0]])"
bodies = [compile(text, name, "exec")
          for name, text in (("plain", probe), ("looping", f"for _ in [1]: {probe}"))]
for body in bodies: exec(body)
sys.settrace(lambda frame, *_: print(frame.f_code.co_filename))
for body in bodies: exec(body, {"print": id, "opcode": opcode, "sys": sys})"""])
        self.assertEqual(result.stdout.split(),
                         ["RESUME_CHECK", "INSTRUMENTED_RESUME", "plain", "looping"], result.stderr)

    def test_many_lukewarm_functions_are_sampled_but_not_what_may_run_on(self) -> None:
        result = self.sandbox.run([PYTHON.client, "-c", CROWD + """
def work(turns):
    for _ in range(turns): pass
slept = woke = False
while not woke:
    call_crowd(), work(3), list(map(operator.call, [hot_0]))
    assert has(work, "INSTRUMENTED_JUMP_BACKWARD") and has(hot_0, "INSTRUMENTED_RESUME")
    is_counted = has(crowd[0], "INSTRUMENTED_RESUME")
    slept, woke = slept or not is_counted, slept and is_counted"""])
        self.assertEqual(result.status, 0, result.stderr)

    def test_constructor_property_and_short_walk_are_sampled_but_not_a_long_walk(self) -> None:
        result = self.sandbox.run([PYTHON.client, "-c", CROWD + """
class Made:
    def __new__(cls): return object.__new__(cls)
    def __bool__(self): return True
def walk(items):
    for _ in items:
        call_crowd(), not Made()
        yield
short = walk([0] * 40)
long = walk([0] * 10**6)
waiting = {Made.__new__, Made.__bool__}
while waiting:
    next(long)
    assert has(walk, "INSTRUMENTED_JUMP_BACKWARD")
    waiting = {each for each in waiting if has(each, "INSTRUMENTED_RESUME")}
while has(walk, "INSTRUMENTED_JUMP_BACKWARD"):
    if next(short, True): short = walk([0] * 40)"""])
        self.assertEqual(result.status, 0, result.stderr)

    def test_native_loop_wakes_the_functions_that_it_calls(self) -> None:
        self.sandbox.start_daemon(["--log-level=debug", "--first-tier-only"])
        log = self.sandbox.folder / "daemon.log"

        def watch(_: Process) -> None:
            # A few are inlined, and ask for nothing.
            wait_until(lambda: len(set(re.findall(r"lukewarm_\d+", log.read_text()))) > 30,
                       "the compiles")
            self.sandbox.write("done", "")

        script = self.sandbox.write("crowd.py", CROWD + """
def drive():
    while not os.access("done", os.F_OK):
        for each in crowd: each()
drive()""")
        self.assert_ran_natively(self.sandbox.run([PYTHON.client, script], meanwhile=watch))

    def test_code_may_be_freed_while_it_sleeps_even_at_the_end(self) -> None:
        result = self.sandbox.run([PYTHON.client, "-c", CROWD + """
while has(crowd[0], "INSTRUMENTED_RESUME"): call_crowd()
class Last:
    def __del__(self, sleep=time.sleep, range=range, write=os.write):
        reused = [b"\\xff" * size for size in range(150, 480) for _ in range(20)]
        sleep(0.5)
        for _ in range(10): pass
        if reused == [b"\\xff" * size for size in range(150, 480) for _ in range(20)]:
            write(1, b"whole")
sys.last = Last()"""])
        self.assertEqual((result.status, result.stdout), (0, "whole"), result.stderr)

    def test_nothing_is_counted_until_tracemalloc_stops(self) -> None:
        result = self.sandbox.run([PYTHON.client, "-c", PRELUDE + """
import tracemalloc
def is_counted():
    hot_0()
    return has(hot_0, "INSTRUMENTED_RESUME")
tracemalloc.start()
print(is_counted(), tracemalloc.stop(), is_counted())"""])
        self.assertEqual(result.stdout, "False None True\n", result.stderr)

    def test_short_loop_gets_the_code_of_its_function(self) -> None:
        self.sandbox.start_daemon()
        for turns, exits in (5, 0), (5000, 19):
            stats = self.assert_like_stock(["-c", f"""
def total(turns):
    result = 0
    for i in range(turns): result += i
    return result
print(sum(map(total, [{turns}] * {100000 // turns})))"""], OPTIMIZED_AT_ONCE).stats
            self.assertEqual((stats["regions_installed"], stats["interrupts"]), (1, exits))

    def test_tool_that_starts_during_a_rest_sees_what_it_would_under_stock(self) -> None:
        self.sandbox.start_daemon().send_signal(signal.SIGSTOP)
        self.assertEqual(self.assert_like_stock(["-c", WITH_TOOLS]).stdout.count("hot_"), 510)
