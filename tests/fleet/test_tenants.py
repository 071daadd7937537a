"""One tenant's flood takes no other's workers, queue, sessions or cache, and each is seen apart."""

import contextlib
import json
import os
import re
import signal
import sqlite3

from tests.clients.support import EAGER, wait_until
from tests.fleet.support import FleetTest, Replica, free_port, loop
from tests.fleet.test_cache_file import edit, many_loops
from tests.fleet.test_operation import worker_of, workers_of
from tools.languages import LUA
from tools.sandbox import BIN, Process

MIB = 1 << 20
# Its types change once it has code. It then waits for the end of its input.
EXITING = """
local function sum(items) local s = 0 for i = 1, #items do s = s + items[i] end return s end
for _ = 1, 50 do sum {1, 2, 3} end
for _ = 1, 5 do sum {1, 2.5, "3"} end
io.write("ready\\n"):flush()
io.read()"""


class TenantsTest(FleetTest):
    def serve(self, *flags: str) -> Replica:
        self.port = free_port()
        self.red, self.blue = (
            self.tls_client(self.port, self.certify(name)) for name in ("red", "blue"))
        self.replica = self.start("a", *self.tls_flags(self.port, self.certify("daemon")), *flags)
        return self.replica

    def metric(self, name: str, tenant: str) -> float:
        return self.replica.metrics().get(
            f'tierup_tenant_{name}{{tenant="CN={tenant},127.0.0.1"}}', 0)

    def connected(self, variables: dict[str, str], *arguments: str) -> Process:
        client = self.spawn(arguments or ["-e", EXITING], EAGER | variables)
        assert client.stdout
        self.assertEqual(client.stdout.readline(), b"ready\n")
        return client

    def refusal_of(self, variables: dict[str, str]) -> str:
        result = self.sandbox.run([LUA.client, "-e", loop(99)], environment=EAGER | variables)
        self.assertEqual(result.status, 70)
        return result.stderr

    def stall(self, count: int) -> list[Process]:
        """Red's requests, behind one that its worker never ends."""
        self.worker = worker_of(self.replica)
        os.kill(self.worker, signal.SIGSTOP)
        flood = [self.spawn(["-e", loop(k)], EAGER | self.red) for k in range(count)]
        wait_until(lambda: self.replica.metrics()["tierup_queue_length"] == count, "the flood")
        return flood


class Fairness(TenantsTest):
    def test_a_flood_holds_every_worker_and_the_whole_queue(self) -> None:
        self.serve("--workers=1", "--max-queue=8", "--compile-timeout=1000")
        flood = self.stall(8)
        self.assertIn("limit of 8 compiles", self.refusal_of(self.red))
        self.assertEqual(self.hit_rate(self.blue, loop(1)), 0)
        self.assertEqual([self.metric(name, "red") for name in ("waiting", "deferred_total")],
                         [8, 1])
        os.kill(self.worker, signal.SIGCONT)
        self.assertEqual([client.wait() for client in flood], [0] * 8)

    def test_a_request_waits_for_only_one_compile_of_a_flood_that_came_first(self) -> None:
        self.serve("--workers=1", "--compile-timeout=1000", "--log-level=debug")
        green = self.tls_client(self.port, self.certify("green"))
        flood = self.stall(6)
        # With the spare held up too, the others have one worker between them.
        self.hit_rate(green, loop(1))
        [spare] = set(workers_of(self.replica)) - {self.worker}
        os.kill(spare, signal.SIGSTOP)
        self.spawn(["-e", loop(2)], EAGER | green)
        wait_until(lambda: self.replica.metrics()["tierup_queue_length"] == 7, "the spare's job")
        quiet = self.spawn(["-e", loop(1)], EAGER | self.blue)
        wait_until(lambda: self.replica.metrics()["tierup_queue_length"] == 8, "the last request")
        start = len(self.replica.log)
        os.kill(self.worker, signal.SIGCONT)
        self.assertEqual([client.wait() for client in (*flood, quiet)], [0] * 7)
        tenants = dict(re.findall(r"client (\d+): is .*CN=(\w+)", self.replica.log))
        served = re.findall(r"client (\d+): .* ops, \d+ bytes", self.replica.log[start:])
        self.assertEqual([tenants[each] for each in served], ["red", "blue", *["red"] * 5])

    def test_a_flood_holds_every_session(self) -> None:
        self.serve("--max-clients=2", "--first-tier-only")
        for _ in range(2):
            self.connected(self.red)
        self.assertIn("limit of 2 clients", self.refusal_of(self.red))
        self.hit_rate(self.blue)
        self.assertEqual(self.metric("refused_sessions_total", "red"), 1)

    def test_quota_of_clients(self) -> None:
        self.serve("--tenant-clients=1", "--first-tier-only")
        self.connected(self.red)
        self.assertIn("quota of 1 clients", self.refusal_of(self.red))
        self.hit_rate(self.blue)

    def test_quotas_of_workers_and_the_queue(self) -> None:
        self.serve("--workers=4", "--tenant-workers=1", "--tenant-queue=1",
                   "--compile-timeout=1000")
        self.stall(1)
        self.assertIn("its quota of 1", self.refusal_of(self.red))
        self.hit_rate(self.blue)

    def test_a_flood_evicts_only_its_own_code(self) -> None:
        for memory in (0, 1):
            with self.subTest(memory=memory):
                self.serve("--cache-size=1", f"--cache-memory={memory}", "--first-tier-only")
                self.tool(self.replica, "cache", "clear")
                for client in (self.blue, self.red):
                    self.hit_rate(client, loop(1))
                self.hit_rate(self.red, many_loops(0, 400))
                self.assertEqual([self.hit_rate(each, loop(1)) for each in (self.blue, self.red)],
                                 [1, 0])
                self.replica.kill()

    def test_code_that_was_not_used_for_a_week_goes_first(self) -> None:
        self.serve("--cache-size=1", "--cache-memory=0", "--first-tier-only")
        self.hit_rate(self.blue, loop(1))
        edit(self.replica, f"UPDATE entries SET used = used - {8 * 24 * 3600 * 10**9}")
        self.hit_rate(self.red, many_loops(0, 400))
        self.assertEqual(self.hit_rate(self.blue, loop(1)), 0)

    def test_quota_of_the_cache(self) -> None:
        self.serve("--tenant-cache=1", "--first-tier-only")
        self.hit_rate(self.red, many_loops(0, 400))
        self.assertTrue(0.9 * MIB < self.metric("cache_bytes", "red") <= MIB)

    def test_shares_stay_right_when_the_last_release_writes_to_the_file(self) -> None:
        self.serve("--first-tier-only")
        self.hit_rate(self.red)
        self.hit_rate(self.replica)
        edit(self.replica, "INSERT OR REPLACE INTO entries SELECT key, 1, zeroblob(7) FROM entries")
        with contextlib.closing(sqlite3.connect(self.replica.cache_file)) as database:
            [[count]] = database.execute("SELECT count(*) FROM entries WHERE length(key) > 32")
            self.assertEqual(list(database.execute("PRAGMA user_version")), [(1,)])
        self.assertEqual(self.metric("cache_bytes", "red"), 7 * count)
        self.assertEqual(self.replica.metrics()['tierup_tenant_cache_bytes{tenant="local"}'],
                         7 * count)


class Seeing(TenantsTest):
    def ps(self, variables: dict[str, str]) -> list[dict[str, str]]:
        result = self.sandbox.run([BIN / "tierup", "ps"], environment=variables)
        self.assertEqual(result.status, 0, result.stderr)
        head, *rows = (re.split(r"  +", line) for line in result.stdout.splitlines())
        return [dict(zip(head, row, strict=True)) for row in rows]

    def test_ps_has_the_counters_of_a_program_that_sits_still(self) -> None:
        self.serve()
        self.hit_rate(self.red, EXITING)
        file = self.sandbox.folder / "stats"
        client = self.connected(self.red | {"TIERUP_STATS": str(file)})

        def reported() -> list[dict[str, str]]:
            return [row for row in self.ps(self.replica.variables)
                    if row["PID"] == str(client.pid) and row["REGIONS"] != "0"]

        # A twin that ends has the counts to expect.
        stats = self.sandbox.run([LUA.client, "-e", EXITING], environment=EAGER | self.red).stats
        wanted = [str(stats[name]) for name in ("regions_installed", "cache_hits", "side_exits")]
        self.assertNotIn("0", wanted)
        [row] = wait_until(
            lambda: [row for row in reported()
                     if [row["REGIONS"], row["HITS"], row["EXITS"]] == wanted], f"{wanted}")
        self.assertEqual([row[name] for name in ("TENANT", "HOST", "WAITING")],
                         ["CN=red,127.0.0.1", "127.0.0.1", "0"])
        self.assertRegex(f"{row['AGE']} {row['VM']}", r"^00:\d\d:\d\d Lua 5\.4")
        client.communicate()
        self.assertEqual(json.loads(file.read_text())["side_exits"], stats["side_exits"])
        wait_until(lambda: not self.ps(self.replica.variables), "an empty list")

    def test_ps_shows_who_waits_and_a_tenant_only_its_own(self) -> None:
        self.serve("--workers=1", "--compile-timeout=1000")
        flood = self.stall(2)
        self.connected(self.blue)
        self.assertEqual({(row["PID"], row["WAITING"]) for row in self.ps(self.red)},
                         {(str(client.pid), "1") for client in flood})
        self.assertEqual(len(self.ps(self.replica.variables)), 3)
        status = self.sandbox.run([BIN / "tierup", "status"], environment=self.blue).stdout
        self.assertEqual(re.findall(r"^tenant +CN=(\w+)", status, re.M), ["blue"])

    def test_names_stay_text(self) -> None:
        self.serve()
        client = self.tls_client(self.port, self.certify('x"}\x1b[2J'))
        self.connected(client, str(self.sandbox.write("\x1b[2J\n.lua", EXITING)))
        [row] = self.ps(self.replica.variables)
        self.assertRegex(row["FIRST HOT"], r"\[2J.+\.lua")
        self.assertTrue("".join(row.values()).isprintable(), row)
        self.assertIn(r'tierup_tenant_clients{tenant="CN=x\\\"}\\1B[2J,127.0.0.1"}',
                      self.replica.metrics())

    def test_ps_with_no_daemon_is_an_error(self) -> None:
        result = self.sandbox.run([BIN / "tierup", "ps"])
        self.assertEqual(result.status, 1)
        self.assertIn("no daemon is running", result.stderr)
