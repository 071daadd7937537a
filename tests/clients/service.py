"""How a client gets on with a daemon that is absent, starts on demand, has a cache, or dies."""

import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from tests.clients.support import EAGER, OFF, WAITING, ClientTest, wait_for_file, wait_until
from tools.sandbox import BIN, Process, Result, daemon_address
from tools.verdict import difference


class ServiceTest(ClientTest):
    cold_program: str
    # Multiplies floats.
    hot_loop: str
    # New code keeps getting hot, before and after it makes the file "halfway" and waits for the
    # file "go-on".
    two_phases: str
    # Each runs hot until the file "done" exists: in a single loop, and in one within another.
    until_done: tuple[str, str]

    @property
    def hot(self) -> list[str]:
        return [self.language.inline_option, self.hot_loop]

    def assert_gets_code(self, program: str, first: Callable[[], object] = lambda: None) -> None:
        """The program waits for no reply, and runs until it has installed some code."""
        done = self.sandbox.folder / "done"

        def watch(process: Process) -> None:
            installed = Path(f"/tmp/perf-{process.pid}.map")
            self.addCleanup(installed.unlink, missing_ok=True)
            first()
            wait_for_file(process, installed)
            done.touch()

        self.assert_ran_natively(self.sandbox.run(
            [self.language.client, self.language.inline_option, program],
            environment={"TIERUP_PERF_MAP": "on"}, meanwhile=watch))
        done.unlink()


class NoConnection(ServiceTest):
    def assert_untouched(self) -> None:
        """Connecting would have started a relay and a daemon, with their sockets in the sandbox."""
        self.assertEqual(list(self.sandbox.processes()), [])
        self.assertEqual(list(self.sandbox.folder.iterdir()), [])

    def test_script_that_never_gets_hot(self) -> None:
        result = self.assert_like_stock([self.language.inline_option, self.cold_program])
        self.assertEqual(result.stats["regions_installed"], 0)
        self.assert_untouched()

    def test_mode_off(self) -> None:
        result = self.assert_like_stock(self.hot, OFF)
        self.assertEqual(result.stats["native_entries"], 0)
        self.assert_untouched()


class MissingDaemon(ServiceTest):
    def name_absent_daemon(self) -> None:
        self.sandbox.environment["TIERUP_SERVER"] = daemon_address(self.sandbox.folder)

    def test_program_runs_on_without_a_daemon(self) -> None:
        self.name_absent_daemon()
        self.assertEqual(self.assert_like_stock(self.hot).stats["native_entries"], 0)

    def test_program_runs_on_if_only_the_socket_is_left(self) -> None:
        daemon = self.sandbox.start_daemon()
        daemon.kill()
        daemon.wait()
        self.assertEqual(self.assert_like_stock(self.hot).stats["native_entries"], 0)

    def test_program_gets_its_code_once_there_is_a_daemon(self) -> None:
        self.name_absent_daemon()

        def start_late() -> None:
            time.sleep(1)
            daemons.append(self.sandbox.start_daemon())

        daemons: list[Process] = []
        for program in self.until_done:
            self.assert_gets_code(program, start_late)
            daemons[-1].terminate()
            daemons[-1].wait()

    def test_waiting_program_runs_on_too(self) -> None:
        self.name_absent_daemon()
        result = self.assert_like_stock(self.hot, {"TIERUP_WAIT": "on"})
        self.assertEqual(result.stats["native_entries"], 0)

    def test_eager_mode_fails_loudly(self) -> None:
        self.name_absent_daemon()
        result = self.sandbox.run([self.language.client, *self.hot], environment=EAGER)
        self.assertNotIn(result.status, (0, None))
        self.assertIn("daemon", result.stderr)


class FailingDaemon(ServiceTest):
    def assert_survives(self, fate: signal.Signals) -> None:
        daemon = self.sandbox.start_daemon()
        script = self.sandbox.write(f"phases{self.language.suffix}", self.two_phases)

        def strike(process: Process) -> None:
            wait_for_file(process, self.sandbox.folder / "halfway")
            daemon.send_signal(fate)
            self.sandbox.write("go-on", "")

        result = self.sandbox.run([self.language.client, script], meanwhile=strike)
        self.assertIsNone(difference(self.sandbox.run([self.language.stock, script]), result))

    def test_daemon_killed(self) -> None:
        self.assert_survives(signal.SIGKILL)

    def test_daemon_asked_to_stop(self) -> None:
        self.assert_survives(signal.SIGTERM)

    def test_daemon_frozen(self) -> None:
        self.assert_survives(signal.SIGSTOP)

    def test_daemon_frozen_from_the_start(self) -> None:
        self.sandbox.start_daemon().send_signal(signal.SIGSTOP)
        self.assertEqual(self.assert_like_stock(self.hot).stats["native_entries"], 0)


class OnDemandDaemon(ServiceTest):
    def test_daemon_starts_and_stops(self) -> None:
        self.assert_gets_code(self.until_done[0])
        self.assertEqual(self.sandbox.run([BIN / "tierup", "status"]).status, 0)
        self.assertEqual(self.sandbox.run([BIN / "tierup", "stop"]).status, 0)
        wait_until(lambda: not list(self.sandbox.processes()), "the daemon and the relay to end")

    def test_waiting_program_gets_all_its_code_from_a_daemon_that_has_yet_to_start(self) -> None:
        result = self.assert_like_stock(self.hot, WAITING)
        self.assert_ran_natively(result)
        self.assertEqual(result.stats["regions_installed"],
                         result.stats["requests"] + result.stats["promotions"])

    def test_does_not_hold_the_programs_pipes_open(self) -> None:
        result = subprocess.run(
            [self.language.client, *self.hot], env=self.sandbox.environment | EAGER,
            capture_output=True, timeout=120)
        self.assertEqual(result.returncode, 0)
        self.assertNotEqual(list(self.sandbox.processes()), [])

    def test_second_process_hits_the_cache(self) -> None:
        first, second = (self.assert_like_stock(self.hot, EAGER) for _ in range(2))
        self.assert_ran_natively(second)
        self.assertEqual(first.stats["cache_hits"], 0)
        self.assertEqual(second.stats["cache_hits"], second.stats["regions_installed"])


class WarmStart(ServiceTest):
    # Calls a method of a class in a hot loop. `VARIANT` stands for 1 or 2, and 2 puts another class
    # where the first one was, in the same code.
    with_objects: str
    # A module `shapes`, and two programs that use it.
    library: str
    users: tuple[str, str]
    # By name: a text of the library or of the first user, and what takes its place.
    changes: dict[str, tuple[str, str]]

    def wait_for_notes(self) -> None:
        """The daemon saves a session's notes when that ends."""
        wait_until(lambda: " 0 now" in self.sandbox.run([BIN / "tierup", "status"]).stdout, "it")

    def run_with_library(self, user: int, old: str = "", new: str = "") -> Result:
        suffix = self.language.suffix
        self.sandbox.write(f"shapes{suffix}", self.library.replace(old, new))
        script = self.sandbox.write(f"user{user}{suffix}", self.users[user].replace(old, new))
        result = self.assert_like_stock([script], {
            "TIERUP_WAIT": "on", "TIERUP_TIER": "optimized", "PYTHONDONTWRITEBYTECODE": "1"})
        self.assert_ran_natively(result)
        self.wait_for_notes()
        return result

    def test_another_program_gets_the_code_of_a_library_on_its_first_run(self) -> None:
        self.sandbox.start_daemon()
        self.assertEqual(self.run_with_library(0).stats["cache_hits"], 0)
        stats = self.run_with_library(1).stats
        self.assertGreaterEqual(stats["warm_starts"], 3)
        self.assertEqual((stats["warm_starts"], stats["cache_hits"]), (stats["requests"],) * 2)

    def test_changed_code_gets_none_that_is_stale(self) -> None:
        self.sandbox.start_daemon()
        for name, (old, new) in self.changes.items():
            with self.subTest(name):
                original = self.run_with_library(0)
                changed = self.run_with_library(0, old, new)
                self.assertNotEqual(changed.stdout, original.stdout)
                self.assertGreater(changed.stats["warm_starts"], 0)

    def run_variant(self, variant: int, switch: str = "on") -> dict[str, int]:
        script = self.sandbox.write(f"objects{self.language.suffix}",
                                    self.with_objects.replace("VARIANT", str(variant)))
        result = self.assert_like_stock([script], EAGER | {"TIERUP_WARM_START": switch})
        self.assert_ran_natively(result)
        self.wait_for_notes()
        return result.stats

    def test_later_process_skips_profiles_and_recompiles_after_a_restart(self) -> None:
        daemon = self.sandbox.start_daemon()
        first = self.run_variant(1)
        daemon.kill()
        daemon.wait()
        self.sandbox.start_daemon()
        second = self.run_variant(1)
        self.assertEqual(first["warm_starts"], 0)
        self.assertGreater(second["warm_starts"], 0)
        self.assertLess(second["requests"], first["requests"])
        self.assertEqual(second["cache_hits"], second["regions_installed"])
        self.assertEqual(self.run_variant(1, "off")["warm_starts"], 0)

    def test_notes_that_no_longer_fit_change_nothing(self) -> None:
        self.sandbox.start_daemon()
        for variant in (1, 2, 1):
            self.run_variant(variant)


class Recording(ServiceTest):
    def test_recording_replays_into_every_form(self) -> None:
        recording = self.sandbox.folder / "recording"
        self.assert_like_stock(self.hot, EAGER | {"TIERUP_RECORD": str(recording)})
        for form, pattern in (
            ("region", r"\bfmul\b"),
            ("hir", r"\bfmul\b"),
            ("llvm", r"constrained\.fmul"),
            ("asm", r"mulsd"),
            ("dot", r"digraph"),
        ):
            with self.subTest(form):
                result = self.sandbox.run([BIN / "tierup", "compile", recording, "--emit", form])
                self.assertEqual(result.status, 0, result.stderr)
                self.assertRegex(result.stdout, pattern)


class Service(NoConnection, MissingDaemon, FailingDaemon, OnDemandDaemon, WarmStart, Recording):
    """All of the above. Each language derives from it, and gives the programs."""
