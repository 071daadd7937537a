"""The services that start on demand suit each program, and are replaced when they freeze."""

import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

from tests.clients.support import EAGER, WAITING, wait_until
from tests.fleet.support import EVER_NEW, PRETENCE, FleetTest, loop
from tools.languages import LUA
from tools.sandbox import BIN, Result


def name_of(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except OSError:
        return ""


class OnDemandTest(FleetTest):
    def setUp(self) -> None:
        super().setUp()
        self.sandbox.environment["TIERUP_FROZEN_AFTER"] = "0"

    def services(self, name: str) -> set[int]:
        return {pid for pid in self.sandbox.processes() if name_of(pid) == name}

    def run_under(self, *wrapper: str) -> None:
        self.assert_ran_natively(
            self.sandbox.run([*wrapper, LUA.client, "-e", loop(1)], environment=EAGER))

    def command(self, *arguments: str) -> Result:
        return self.sandbox.run([BIN / "tierup", *arguments])

    def status(self, row: str) -> int:
        """0 with no daemon."""
        return int([*re.findall(rf"^{row} +(\d+)", self.command("status").stdout, re.M), 0][0])


class Inheritance(OnDemandTest):
    def assert_is_kept_apart(self, *wrapper: str) -> int:
        """Gives the daemon of a later, ordinary program."""
        self.run_under(*wrapper)
        poor = self.status("pid")
        self.assertIn(poor, self.services("tierupd"))
        self.run_under()
        self.assertEqual([len(self.services(name)) for name in ("tierupd", "tierup-relay")], [2, 2])
        self.assertNotEqual(self.status("pid"), poor)
        self.assertEqual((self.status("requests"), self.status("cache hits")), (1, 1))
        # The better one serves both from now on.
        self.run_under(*wrapper)
        self.assertEqual(self.status("requests"), 2)
        return self.status("pid")

    def test_niceness(self) -> None:
        daemon = self.assert_is_kept_apart("nice", "-n", "2")
        self.assertEqual(os.getpriority(os.PRIO_PROCESS, daemon), os.nice(0))
        self.assertEqual(self.command("stop").stdout.count("Stopped"), 4)
        wait_until(lambda: not list(self.sandbox.processes()), "all to end")

    def test_hard_limits(self) -> None:
        daemon = self.assert_is_kept_apart("prlimit", "--cpu=500", "--nofile=200")
        for limit in (resource.RLIMIT_CPU, resource.RLIMIT_NOFILE):
            self.assertEqual(resource.prlimit(daemon, limit)[0], resource.getrlimit(limit)[1])

    def test_control_groups(self) -> None:
        """A folder stands for the hierarchy, in which the program's group has a limit."""
        groups = self.sandbox.write("groups/memory.max", f"{1 << 28}\n").parent
        user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        wrapper = ["unshare", *user, "--mount", "sh", "-ec",
                   'mount --bind "$0" /sys/fs/cgroup; exec "$@"', str(groups)]
        if self.sandbox.run([*wrapper, "true"]).status != 0:
            self.skipTest("there are no mount namespaces")
        self.assert_is_kept_apart(*wrapper)

    def test_the_tool_reaches_every_daemon(self) -> None:
        program = loop(1) + ' io.write("ready\\n"):flush() io.read()'
        clients = []
        for wrapper in (["prlimit", "--cpu=500"], ["prlimit", "--nofile=200"], []):
            clients.append(self.spawn(["-e", program], EAGER, wrapper))
            assert clients[-1].stdout
            self.assertEqual(clients[-1].stdout.readline(), b"ready\n")
        listing = self.command("ps").stdout
        addresses = re.findall(r"^unix:.*", listing, re.M)
        self.assertEqual(len(addresses), 3)
        self.assertEqual({int(row.split()[3]) for row in listing.splitlines() if row[:1].isdigit()},
                         {client.pid for client in clients})
        self.assertEqual(re.findall(r"unix:.*", self.command("status").stdout), addresses)
        self.assertRegex(self.command("cache", "clear").stdout, r"^Cleared .*entries: 1,.*\n$")
        for address in addresses:
            self.assertIn("0.0 KiB in memory", self.command("cache", "--server", address).stdout)

    def test_a_pinned_program_does_not_pin_the_services(self) -> None:
        if len(usual := os.sched_getaffinity(1)) < 2:
            self.skipTest("there is one core")
        self.run_under("taskset", "--cpu-list", str(min(usual)))
        for pid in self.services("tierupd") | self.services("tierup-relay"):
            self.assertEqual(os.sched_getaffinity(pid), usual)


class Frozen(OnDemandTest):
    def freeze(self, name: str) -> int:
        pid = wait_until(lambda: len(found := self.services(name)) == 1 and found, name).pop()
        os.kill(pid, signal.SIGSTOP)
        return int(pid)

    def assert_is_replaced_under_a_running_program(self, name: str) -> None:
        self.sandbox.environment["TIERUP_FROZEN_AFTER"] = "2"
        client = self.spawn(["-e", EVER_NEW], WAITING)
        wait_until(lambda: self.status("compiles") > 0, "the first code")
        frozen = self.freeze(name)
        wait_until(lambda: frozen not in self.services(name), "the frozen one's end")
        before = self.status("compiles")
        wait_until(lambda: self.status("compiles") > before + 1, "more code")
        self.sandbox.write("enough", "")
        self.assertEqual((client.communicate()[1], client.returncode), (b"", 0))

    def test_daemon_is_replaced(self) -> None:
        self.assert_is_replaced_under_a_running_program("tierupd")

    def test_relay_is_replaced(self) -> None:
        self.assert_is_replaced_under_a_running_program("tierup-relay")

    def test_a_later_program_does_not_wait_for_a_frozen_relay(self) -> None:
        self.run_under()
        frozen = self.freeze("tierup-relay")
        [socket] = self.sandbox.folder.glob("tierup/relay-*.sock")
        wait_until(lambda: self.sandbox.write("now", "x").stat().st_ctime
                   > socket.stat().st_ctime + 3.1, "its pulse to be old")
        self.run_under("env", "TIERUP_FROZEN_AFTER=2")
        self.assertEqual(self.command("stop").status, 0)
        self.assertNotIn(frozen, self.services("tierup-relay"))

    def test_stop_ends_both(self) -> None:
        self.run_under()
        relay, daemon = self.freeze("tierup-relay"), self.freeze("tierupd")
        result = self.command("stop")
        self.assertEqual(result.status, 0, result.stderr)
        self.assertRegex(result.stdout, rf"^Killed the relay \(pid {relay}\).*\n"
                                        rf"Killed the daemon \(pid {daemon}\).*\n$")
        self.assertEqual(self.services("tierupd") | self.services("tierup-relay"), set())
        self.run_under()


class NetworkHome(OnDemandTest):
    def on_nfs(self, folder: Path, host: str = "") -> dict[str, str]:
        return {"LD_PRELOAD": str(PRETENCE), "PRETEND_NFS": str(folder), "PRETEND_HOST": host}

    def test_the_default_cache_is_on_the_machine(self) -> None:
        home, local = self.sandbox.folder / "home", self.sandbox.folder / "tmp"
        variables = self.on_nfs(home) | {"XDG_CACHE_HOME": str(home), "TMPDIR": str(local)}
        daemon = self.enterContext(subprocess.Popen(
            [BIN / "tierupd"], env=self.sandbox.environment | variables, stderr=subprocess.DEVNULL))
        self.addCleanup(daemon.kill)
        wait_until(lambda: self.status("pid") == daemon.pid, "the daemon")
        self.run_under("prlimit", "--cpu=500")
        self.assertEqual(self.status("cache entries"), 1)
        self.assertEqual([file for file in home.rglob("*") if file.is_file()], [])
        self.assertTrue((local / f"tierup-cache-{os.geteuid()}" / "cache.sqlite").exists())

    def test_the_files_of_machines_that_are_gone_do_not_pile_up(self) -> None:
        shared = self.sandbox.folder / "a" / "blobs"
        shared.mkdir(0o700, parents=True)

        def leave(name: str, kib: int, days: float) -> Path:
            file = self.sandbox.write(f"a/blobs/{name}.sqlite", "x" * kib * 1024)
            os.utime(file, (0, time.time() - days * 24 * 3600))
            return file

        kept = [leave("cache-" + "a" * 16, 2000, 0), leave("cache-" + "b" * 16, 700, 1),
                leave("cache-of-mine", 2000, 8)]
        gone = [leave("cache-" + "c" * 16, 700, 2), leave("cache-" + "d" * 16, 1, 8)]
        replica = self.start("a", "--cache-size=1", **self.on_nfs(shared))
        wait_until(lambda: not any(map(Path.exists, gone)), "the old files to go")
        replica.process.terminate()
        replica.process.wait()
        self.assertTrue(all(map(Path.exists, kept)))

    def test_a_chosen_folder_has_a_file_for_each_machine(self) -> None:
        shared = self.sandbox.folder / "a" / "blobs"
        rates = []
        for host in ("red", "blue", "red"):
            replica = self.start("a", **self.on_nfs(shared, host))
            rates.append(self.hit_rate(replica))
            replica.kill()
        self.assertEqual(rates, [0, 0, 1])
        self.assertEqual(len(list(shared.glob("cache-*.sqlite"))), 2)
        self.assertEqual(list(shared.glob("*-shm")), [])
