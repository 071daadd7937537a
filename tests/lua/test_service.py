"""How tierup-lua gets on with a daemon that is absent, starts on demand, has a cache, or dies."""

import signal
import subprocess
from pathlib import Path

from tests.lua.compare import find_fault
from tests.lua.support import EAGER, HOT_LOOP, REACHED, LuaTest, wait_for_file, wait_until
from tools.sandbox import BIN, STOCK_LUA, TIERUP_LUA, Process, daemon_address
from tools.verdict import difference

# New code keeps getting hot, before and after the script waits for the file "go-on".
TWO_PHASES = REACHED + """
local function phase(first)
  for k = first, first + 20 do
    print(load("local s = 0 for i = 1, 1000000 do s = s + i % " .. k .. " end return s")())
  end
end
phase(2)
reached "halfway"
repeat local file = io.open("go-on") until file or not os.execute("sleep 0.01")
phase(100)
"""


class NoConnection(LuaTest):
    def assert_untouched(self) -> None:
        """Connecting would have started a relay and a daemon, with their sockets in the sandbox."""
        self.assertEqual(list(self.sandbox.processes()), [])
        self.assertEqual(list(self.sandbox.folder.iterdir()), [])

    def test_script_that_never_gets_hot(self) -> None:
        result = self.assert_like_stock(["-e", "for i = 1, 5 do print(i) end"])
        self.assertEqual(result.stats["regions_installed"], 0)
        self.assert_untouched()

    def test_mode_off(self) -> None:
        result = self.assert_like_stock(["-e", HOT_LOOP], {"TIERUP_MODE": "off"})
        self.assertEqual(result.stats["native_entries"], 0)
        self.assert_untouched()


class MissingDaemon(LuaTest):
    def setUp(self) -> None:
        super().setUp()
        self.sandbox.environment["TIERUP_SERVER"] = daemon_address(self.sandbox.folder)

    def test_program_runs_on(self) -> None:
        self.assertEqual(self.assert_like_stock(["-e", HOT_LOOP]).stats["native_entries"], 0)

    def test_program_runs_on_if_only_the_socket_is_left(self) -> None:
        daemon = self.sandbox.start_daemon()
        daemon.kill()
        daemon.wait()
        self.assertEqual(self.assert_like_stock(["-e", HOT_LOOP]).stats["native_entries"], 0)

    def test_eager_mode_fails_loudly(self) -> None:
        result = self.sandbox.run([TIERUP_LUA, "-e", HOT_LOOP], environment=EAGER)
        self.assertNotIn(result.status, (0, None))
        self.assertIn("daemon", result.stderr)


class FailingDaemon(LuaTest):
    def assert_survives(self, fate: signal.Signals) -> None:
        daemon = self.sandbox.start_daemon()
        script = self.sandbox.write("phases.lua", TWO_PHASES)

        def strike(process: Process) -> None:
            wait_for_file(process, self.sandbox.folder / "halfway")
            daemon.send_signal(fate)
            self.sandbox.write("go-on", "")

        result = self.sandbox.run([TIERUP_LUA, script], meanwhile=strike)
        self.assertIsNone(difference(self.sandbox.run([STOCK_LUA, script]), result))

    def test_killed(self) -> None:
        self.assert_survives(signal.SIGKILL)

    def test_asked_to_stop(self) -> None:
        self.assert_survives(signal.SIGTERM)

    def test_frozen(self) -> None:
        self.assert_survives(signal.SIGSTOP)

    def test_frozen_from_the_start(self) -> None:
        self.sandbox.start_daemon().send_signal(signal.SIGSTOP)
        self.assertEqual(self.assert_like_stock(["-e", HOT_LOOP]).stats["native_entries"], 0)


class OnDemandDaemon(LuaTest):
    def test_starts_and_stops(self) -> None:
        self.assertIsNone(find_fault(self.sandbox, ["-e", HOT_LOOP], "on"))
        self.assertEqual(self.sandbox.run([BIN / "tierup", "status"]).status, 0)
        self.assertEqual(self.sandbox.run([BIN / "tierup", "stop"]).status, 0)
        wait_until(lambda: not list(self.sandbox.processes()), "the daemon and the relay to end")

    def test_does_not_hold_the_programs_pipes_open(self) -> None:
        result = subprocess.run(
            [TIERUP_LUA, "-e", HOT_LOOP], env=self.sandbox.environment | EAGER,
            capture_output=True, timeout=120)
        self.assertEqual(result.returncode, 0)
        self.assertNotEqual(list(self.sandbox.processes()), [])

    def test_second_process_hits_the_cache(self) -> None:
        first, second = (self.assert_like_stock(["-e", HOT_LOOP], EAGER) for _ in range(2))
        self.assert_ran_natively(second)
        self.assertEqual(first.stats["cache_hits"], 0)
        self.assertEqual(second.stats["cache_hits"], second.stats["regions_installed"])


class Recording(LuaTest):
    def test_replays_into_every_form(self) -> None:
        recording = self.sandbox.folder / "recording"
        self.assert_like_stock(["-e", HOT_LOOP], EAGER | {"TIERUP_RECORD": str(recording)})
        for form, pattern in (
            ("region", r"\bfmul\b"),
            ("hir", r"\bfmul\b"),
            ("llvm", r"fmul double"),
            ("asm", r"mulsd"),
            ("dot", r"digraph"),
        ):
            with self.subTest(form):
                result = self.sandbox.run([BIN / "tierup", "compile", recording, "--emit", form])
                self.assertEqual(result.status, 0, result.stderr)
                self.assertRegex(result.stdout, pattern)


class RegionModes(LuaTest):
    def test_smallest_regions_link_without_cycles(self) -> None:
        self.sandbox.start_daemon(["--region-mode", "hotblock"])
        case = Path(__file__).parent / "cases" / "link_after_prologue.lua"
        self.assert_ran_natively(self.assert_like_stock([case], EAGER))
