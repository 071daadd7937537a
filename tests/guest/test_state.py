"""Signals, errno, dlerror, the environment and the working folder stay as the program set them."""

import errno
import signal

from tests.guest.support import BUILT, OUTPUTS, OWN_RSEQ, GuestTest


class Signals(GuestTest):
    def test_handlers_masks_and_pending_signals(self) -> None:
        self.check(f"""
            for number = 1, 31 do pcall(process.count_signal, number) end
            process.block_signal({signal.SIGXFSZ.value})
            process.raise({signal.SIGXFSZ.value})
            run "loop"
            for _, field in ipairs{{"SigPnd", "ShdPnd", "SigBlk", "SigIgn", "SigCgt", "Threads"}} do
              print(field, status(field))
            end
            for number = 1, 31 do print(process.signals_counted(number)) end
            """, ["loop"], OUTPUTS)

    def test_the_sampler_stops_when_the_program_takes_its_signal(self) -> None:
        self.check(f"""
            run "loop"
            process.count_signal({signal.SIGURG.value})
            local start = os.clock()
            while os.clock() < start + 0.1 do end
            print(process.signals_counted({signal.SIGURG.value}) <= 1)""", ["loop"], OUTPUTS)

    def test_the_sampler_leaves_a_blocked_signal_alone(self) -> None:
        self.check(f"""
            process.block_signal({signal.SIGURG.value})
            run "loop"
            local start = os.clock()
            while os.clock() < start + 0.05 do end
            print(status "SigPnd", status "SigCgt")""", ["loop"], OUTPUTS)

    def test_a_warning_into_a_closed_pipe(self) -> None:
        launcher = ["python3", "-c", """import os, signal, sys
reader, writer = os.pipe()
os.dup2(writer, 2)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])"""]
        self.check('run "loop"', ["loop"], {"TIERUP_RECORD": "missing/recording"}, launcher)


class Errno(GuestTest):
    def test_it_never_changes(self) -> None:
        self.check(f"""
            local swap, changes, native = process.swap_errno, 0, false
            local function odd(i) return i > 15000 and i / 2 or i end
            process.is_native(true)
            swap({errno.EDOM})
            for i = 1, 60000 do
              odd(i)
              if i == 30000 then odd = math.abs; collectgarbage() end
              if swap({errno.EDOM}) ~= {errno.EDOM} then changes = changes + 1 end
              native = process.is_native(i == 60000)
            end
            print(changes)
            report("loop", native)""", ["loop"], OUTPUTS)


class Loader(GuestTest):
    def check_error(self, before: str) -> None:
        self.check(f"""
            process.is_native(true)
            {before}
            process.dlopen "/missing.so"
            run "loop"
            print(process.dlerror())
            print(process.dlerror())""", ["loop"])

    def test_an_error_stays_pending(self) -> None:
        self.check_error("")

    def test_beside_another_thread(self) -> None:
        self.check_error("process.start_thread()")

    def test_code_gets_hot_in_a_constructor_beside_another_thread(self) -> None:
        script = f"""
            process.is_native(true)
            process.start_thread()
            process.dlopen "{BUILT}/process.so"
            function construct() run "loop" end
            print(process.dlopen "{BUILT}/constructor.so")"""
        self.check(script, ["loop"])
        self.check(script, [], OWN_RSEQ)


class Surroundings(GuestTest):
    def test_the_environment_is_not_changed(self) -> None:
        self.check("""
            local before = table.concat(process.environment(), " ")
            run "loop"
            print(before == table.concat(process.environment(), " "))""", ["loop"], OUTPUTS)

    def test_the_program_replaces_its_environment(self) -> None:
        self.check("""
            process.clear_environment()
            process.set_variable("TIERUP_SERVER", "for a child")
            process.set_variable("XDG_RUNTIME_DIR", "/proc")
            run "loop"
            """, ["loop"])

    def test_relative_paths_are_from_the_folder_at_the_start(self) -> None:
        folder = self.sandbox.folder
        (folder / "elsewhere").mkdir()
        (folder / "link.sock").symlink_to(
            self.sandbox.environment["TIERUP_SERVER"].removeprefix("unix:"))
        self.check("""
            process.change_folder "elsewhere"
            run "loop"
            os.execute "pwd; ls"
            """, ["loop"], OUTPUTS | {"TIERUP_SERVER": "unix:link.sock", "TIERUP_STATS": "stats"})
        self.assertTrue((folder / "stats").exists() and (folder / "recording").exists())

    def test_the_working_folder_is_gone(self) -> None:
        self.check("""
            os.execute "mkdir gone"
            process.change_folder "gone"
            os.remove "../gone"
            run "loop"
            """, ["loop"])

    def test_no_file_is_left(self) -> None:
        self.check('run "loop"', ["loop"])
        files = (self.sandbox.folder / "tierup").iterdir()
        self.assertEqual([file.name for file in files if not file.is_socket()], [])

    def test_a_set_up_that_the_program_breaks_is_not_reported(self) -> None:
        self.check("""
            run "before"
            os.execute "chmod 777 tierup 2>/dev/null"
            in_child(function() run "after" end)
            """, ["before"])
