"""A process that adopts orphans sees no child and no SIGCHLD of ours, and still gets code."""

import json
import os
import signal
import unittest

from tests.clients.support import WAITING, wait_for_file, wait_until
from tests.guest.support import CASES, PRELUDE, GuestTest, succeeds
from tools.sandbox import BIN, Process
from tools.verdict import difference

IN_NAMESPACE = ["unshare", "--map-current-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
needs_namespaces = unittest.skipUnless(
    succeeds([*IN_NAMESPACE, "true"]), "this user may not make a PID namespace")

COUNT_SIGNALS = f"process.count_signal({signal.SIGCHLD.value})\n"
REPORT = f'print("children", process.reap(), process.signals_counted({signal.SIGCHLD.value}))\n'


class ReaperTests:
    """The relay starts the daemon here, and leaves it an orphan too."""

    uses_shared_daemon = False
    launcher: list[str] = []
    start = ""

    def check_reaper(self, text: str, native: list[str]) -> None:
        self.check(self.start + text, native, launcher=self.launcher)

    def test_no_child(self) -> None:
        self.check_reaper(COUNT_SIGNALS + 'run "loop"\n' + REPORT, ["loop"])

    def test_orphans_of_its_own_still_come(self) -> None:
        self.check_reaper("""
            if process.fork() == 0 then os.exit(0) end
            run "loop"
            if process.fork() == 0 then process.fork(); os.exit(0) end
            print(process.reap())
            """, ["loop"])

    def test_services_end_and_start_again(self) -> None:
        self.check_reaper(COUNT_SIGNALS + f"""
            run "first"
            os.execute("{BIN}/tierup stop >/dev/null 2>&1; sleep 0.3")
            run "finds them gone"
            os.execute("sleep 0.3")
            run "second"
            """ + REPORT, ["first", "second"])

    def test_only_a_forked_worker_gets_hot(self) -> None:
        self.check_reaper(COUNT_SIGNALS + """
            if process.fork() == 0 then run "worker"; os.exit(0) end
            process.reap(1)
            """ + REPORT, ["worker"])

    def test_only_a_spawned_program_gets_hot(self) -> None:
        worker = self.sandbox.write("spawned.lua", "for i = 1, 3e6 do x = i end")
        self.check_reaper(f"""
            os.execute("TIERUP_WAIT=on " .. arg[-1] .. " {worker}")
            print("children", process.reap())
            """, [])


@needs_namespaces
class ProcessOne(ReaperTests, GuestTest):
    launcher = IN_NAMESPACE


class Subreaper(ReaperTests, GuestTest):
    start = "process.become_subreaper()\n"


class SubreaperWithChild(ReaperTests, GuestTest):
    # This child stays until it is closed.
    start = 'local child = io.popen("cat", "w")\nprocess.become_subreaper()\n'

    def check_reaper(self, text: str, native: list[str]) -> None:
        closing = text.replace("process.reap()", "child:close(), process.reap()")
        super().check_reaper(closing, native)

    def test_the_keeper_holds_nothing_of_the_programs_and_ends_with_it(self) -> None:
        script = self.script(self.start + """
            local ballast = ("x"):rep(1 << 26)
            run "loop"
            io.open("hot", "w"):close()
            while not io.open("go-on") do end
            print(#ballast)""")
        keepers = []

        def inspect(host: Process) -> None:
            wait_for_file(host, self.sandbox.folder / "hot")
            proc = self.sandbox.folder / "/proc"
            children = (proc / f"{host.pid}/task/{host.pid}/children").read_text().split()
            keepers.extend(proc / pid for pid in children
                           if (proc / pid / "comm").read_text() == "tierup-keeper\n")
            wait_until(lambda: (keepers[0] / "statm").read_text().startswith("1 "), "one page")
            self.assertEqual(list((keepers[0] / "fd").iterdir()), [])
            self.assertEqual(str((keepers[0] / "cwd").readlink()), "/")
            self.sandbox.write("go-on", "")

        self.assert_ran_natively(self.sandbox.run(
            [self.language.client, script], environment=WAITING, meanwhile=inspect))
        wait_until(lambda: "State:\tZ" in (keepers[0] / "status").read_text(), "the keeper's end")


class ThreadedSubreaper(Subreaper):
    start = "process.start_thread()\n" + Subreaper.start


@needs_namespaces
class ThreadedProcessOne(ProcessOne):
    start = "process.start_thread()\n"


class UnseenSpawn(GuestTest):
    """The host adopts the services that its child starts. Its `wait` loop must still end."""

    uses_shared_daemon = False

    def check_host(self, text: str, native: set[str]) -> str:
        child = self.sandbox.write("child.lua", PRELUDE + "run(arg[1])")
        script = self.script(f"""
            local child = arg[-1] .. " {child} "
            process.become_subreaper()
            {text}
            print(process.reap())""")
        result, ran = self.run_client([self.language.client, script])
        self.assertEqual((result.status, result.stderr, ran), (0, "", native))
        # The shell, the relay and the daemon.
        self.assertLessEqual(int(result.stdout.split()[-1]), 3)
        self.assertEqual(list(self.sandbox.processes()), [])
        return result.stdout

    def test_the_services_leave_with_the_child(self) -> None:
        self.check_host('process.spawn(child .. "child")', {"child"})

    def test_the_host_uses_them_too(self) -> None:
        # A loop that waited for a file could get hot first, and start the services itself.
        os.mkfifo(self.sandbox.folder / "ready")
        self.check_host("""
            process.spawn(child .. "child; : >ready; until [ -e done ]; do sleep 0.01; done")
            io.open("ready"):read("a")
            run "host"
            io.open("done", "w"):close()""", {"child", "host"})

    def test_they_stay_while_another_program_uses_them(self) -> None:
        child = self.sandbox.write("child.lua", PRELUDE + "run 'child'")
        other = self.sandbox.write("other.lua", PRELUDE + f"""
            run "other"
            os.execute("touch done; sleep 1.5; {BIN}/tierup status")""")
        script = self.script(f"""
            process.become_subreaper()
            process.spawn(
              arg[-1] .. " {child}; touch ready; until [ -e done ]; do sleep 0.01; done")
            process.reap()""")

        def run_other(host: Process) -> None:
            wait_for_file(host, self.sandbox.folder / "ready")
            result, ran = self.run_client([self.language.client, other])
            self.assertEqual(ran, {"other"})
            self.assertIn("2 in all", result.stdout)

        host = self.sandbox.run(
            [self.language.client, script], environment=WAITING, meanwhile=run_other)
        self.assertEqual(host.status, 0, host.stderr)

    def test_they_stay_while_the_host_has_a_child(self) -> None:
        output = self.check_host(
            f'process.spawn(child .. "first; " .. child .. "second; {BIN}/tierup status")',
            {"first", "second"})
        self.assertIn("2 in all", output)


class Others(GuestTest):
    def test_python(self) -> None:
        self.check_python("reap_children.py")

    @needs_namespaces
    def test_python_as_process_one(self) -> None:
        self.use_python()
        program = ["-c", "import os; os.system('true')\nfor i in range(400000): pass"]
        stock, result = (self.sandbox.run([*IN_NAMESPACE, python, *program], environment=WAITING)
                         for python in (self.language.stock, self.language.client))
        self.assertIsNone(difference(stock, result))
        self.assert_ran_natively(result)

    def test_python_that_only_spawns(self) -> None:
        self.use_python()
        for way in ("vfork", "posix_spawn", "beside_a_child"):
            self.forget_relay()
            stats = {"TIERUP_STATS": f"{way}-%p.json"}
            self.assert_like_stock([CASES / "reap_after_spawning.py", way], WAITING | stats)
            entries = [json.loads(path.read_text())["native_entries"]
                       for path in self.sandbox.folder.glob(f"{way}-*.json")]
            self.assertGreater(sum(entries), 0, way)

    @needs_namespaces
    def test_the_first_process_of_a_new_namespace_is_the_programs(self) -> None:
        self.check("""
            run "before"
            os.execute("rm -f tierup/relay-*.sock")
            in_child(function()
              process.new_pid_namespace()
              run "after"
              os.execute("echo $$")
            end)
            """, ["before"], launcher=["unshare", "--map-root-user"])
