"""A program may close any descriptor, and get its number again."""

import errno
import resource

from tests.clients.support import EAGER, WAITING
from tests.guest.support import BUILT, OUTPUTS, OWN_RSEQ, GuestTest
from tools.languages import DROP_IN_LUA
from tools.sandbox import BIN

SOCKETS = """
run "before"
process.close_descriptors()
local ends = {}
for i = 1, 60, 2 do ends[i], ends[i + 1] = process.socket_pair() end
for _, socket in ipairs(ends) do process.send(socket, "hello") end
run "after"
for _, socket in ipairs(ends) do print(process.receive(socket)) end
"""


class Descriptors(GuestTest):
    def test_sockets_take_our_numbers(self) -> None:
        self.check(SOCKETS, ["before", "after"])

    def test_it_is_no_failure_in_eager_mode(self) -> None:
        self.check(SOCKETS, ["before", "after"], EAGER)

    def test_python(self) -> None:
        self.check_python("closed_fds_socket.py")

    def test_a_forked_child_closes_none_of_its_own(self) -> None:
        self.check("""
            run "before"
            if process.fork() > 0 then return process.reap() end
            """ + SOCKETS.replace('run "before"', ""), ["before", "after"])

    def test_a_recording_goes_on_when_files_take_every_number(self) -> None:
        self.check("""
            run "before"
            process.close_descriptors()
            local files = {}
            for i = 1, 60 do files[i] = assert(io.open("empty", "w")) end
            for _ = 1, 20 do run "after" end
            print(#read "empty")
            for _, file in ipairs(files) do assert(file:close()) end
            """, ["before", "after"], OUTPUTS)
        replay = self.sandbox.run([BIN / "tierup", "compile", "recording", "--request", "20"])
        self.assertEqual(replay.status, 0, replay.stderr)

    def test_none_is_ours(self) -> None:
        self.check("""
            process.become_subreaper()
            run "loop"
            os.execute("ls /proc/$PPID/fd")
            """, ["loop"], OUTPUTS)


class Races(GuestTest):
    """Each child connects, measures its stack, loads a chunk and writes its files meanwhile."""

    def check_thief(self, start: str, environment: dict[str, str]) -> None:
        names = [f"child {n}" for n in range(1, 13)]
        self.check(f"""
            local thief = require "thief"
            process.is_native(true)
            for n = 1, {len(names)} do
              in_child(function()
                thief.{start}()
                run("child " .. n)
                print("harm", thief.harm())
              end)
            end""", names, environment)

    def test_a_thread(self) -> None:
        self.check_thief("start_thread", {})

    def test_a_thread_while_the_relay_and_the_daemon_start(self) -> None:
        del self.sandbox.environment["TIERUP_SERVER"]
        self.check_thief("start_thread", {})

    def test_a_thread_and_an_allocator_with_restartable_sequences(self) -> None:
        self.check_thief("start_thread", OWN_RSEQ)

    def test_a_signal_handler(self) -> None:
        self.check_thief("start_timer", {})

    def test_recordings_and_counters(self) -> None:
        self.check_thief("start_thread", {"TIERUP_RECORD": "%p.rec", "TIERUP_STATS": "%p.json"})
        recordings = list(self.sandbox.folder.glob("*.rec"))
        self.assertEqual(len(recordings), 12)
        for recording in recordings:
            self.assertEqual(self.sandbox.run([BIN / "tierup", "compile", recording]).status, 0)
            self.assertIn("native_entries", recording.with_suffix(".json").read_text())

    def test_a_threaded_program_with_no_number_to_spare(self) -> None:
        self.check(f"""
            process.is_native(true)
            process.start_thread()
            process.set_limit({resource.RLIMIT_NOFILE}, 32)
            while pcall(process.socket_pair) do end
            local last = io.open("/dev/null")
            run "loop"
            """, ["loop"], OUTPUTS)

    def test_a_kernel_without_close_range(self) -> None:
        close_range = 436
        self.check('run "loop"', ["loop"])
        self.check(f"""
            local thief = require "thief"
            process.is_native(true)
            process.filter({{{close_range}}}, {errno.ENOSYS}, 0)
            thief.start_thread()
            run "loop"
            print("harm", thief.harm())""", ["loop"])

    def test_child_that_is_forked_while_a_thread_loads_code_can_load_code(self) -> None:
        result = self.sandbox.run([BUILT / "host_forks"], environment=WAITING | {
            "LD_LIBRARY_PATH": str(DROP_IN_LUA)})
        self.assertEqual((result.status, result.stdout, result.stderr), (0, "1000\n", ""))
        self.assert_ran_natively(result)

    def test_thread_sanitizer_reports_nothing(self) -> None:
        result = self.sandbox.run([BUILT / "host_threads"], environment=WAITING | {
            "LD_LIBRARY_PATH": str(DROP_IN_LUA)})
        self.assertEqual((result.status, result.stdout, result.stderr), (0, "4\n", ""))
        self.assert_ran_natively(result)
