"""The shared cache outlasts failovers, idle connections and slowness, and says how it is."""

import re
import signal
import subprocess

from tests.clients.support import EAGER, wait_until
from tests.fleet.gate import Gate
from tests.fleet.support import PRETENCE, VALKEY, FleetTest, Replica, free_port, is_listening, loop
from tools.sandbox import BIN


class ValkeyTest(FleetTest):
    def valkey(self, *flags: str) -> int:
        port = free_port()
        self.start_redis(port, "--repl-diskless-sync-delay", "0", *flags, program=VALKEY)
        return port

    def ask(self, port: int, *words: str) -> str:
        return self.sandbox.run(["redis-cli", "-p", str(port), *words]).stdout.strip()

    def gate(self, target: int) -> Gate:
        gate = Gate(target)
        self.addCleanup(gate.close)
        return gate

    def replica(self, name: str, url: str | int, *flags: str) -> Replica:
        url = url if isinstance(url, str) else f"redis://127.0.0.1:{url}"
        return self.start(name, *self.sharing(url), *flags)

    def state(self, replica: Replica) -> str:
        return re.findall(r"^shared cache +(.*)", self.tool(replica, "status").stdout, re.M)[0]

    def wait_for(self, replica: Replica, words: str) -> None:
        wait_until(lambda: words in self.state(replica), words)

    def store(self, replica: Replica, port: int, number: int) -> None:
        """Compiles a new program, which must reach the server at that port."""
        before = int(self.ask(port, "dbsize"))
        self.assertEqual(self.hit_rate(replica, loop(number)), 0)
        wait_until(lambda: int(self.ask(port, "dbsize")) > before, "the new entry")


class Failover(ValkeyTest):
    def test_the_name_leads_to_a_new_primary(self) -> None:
        old, new = self.valkey(), self.valkey()
        name = self.gate(old)
        replica = self.replica("a", name.port)
        self.store(replica, old, 1)
        name.target = new
        self.ask(old, "replicaof", "127.0.0.1", str(new))
        self.store(replica, new, 2)
        self.assertNotIn("fails", replica.log)

    def test_a_name_that_lags_is_a_problem_until_it_moves(self) -> None:
        new = self.valkey()
        name = self.gate(self.valkey("--replicaof", "127.0.0.1", str(new)))
        replica = self.replica("a", name.port)
        self.wait_for(replica, "read-only replica")
        self.assertEqual(replica.metrics()["tierup_cache_shared_up"], 0)
        name.target = new
        wait_until(lambda: "is back" in replica.log, "the new primary")
        self.store(replica, new, 1)

    def test_sentinels_name_the_new_primary(self) -> None:
        old, new = self.valkey(), self.valkey()
        port = free_port()
        settings = self.sandbox.write("sentinel.conf", f"""bind 127.0.0.1
            port {port}
            sentinel monitor jit 127.0.0.1 {old} 1""")
        sentinel = subprocess.Popen([VALKEY, settings, "--sentinel"], stdout=subprocess.DEVNULL,
                                    cwd=self.sandbox.folder)
        self.addCleanup(sentinel.wait)
        self.addCleanup(sentinel.kill)
        wait_until(lambda: is_listening(port), "the Sentinel")
        dead = self.gate(0)
        replica = self.replica("a", f"redis+sentinel://127.0.0.1:{dead.port},127.0.0.1:{port}/jit")
        self.store(replica, old, 1)
        # By hand, since a Sentinel puts a failover off, or gives it up, if the machine stalls.
        self.ask(port, "sentinel", "remove", "jit")
        self.ask(port, "sentinel", "monitor", "jit", "127.0.0.1", str(new), "1")
        self.ask(old, "replicaof", "127.0.0.1", str(new))
        self.store(replica, new, 2)

        self.wait_for(self.replica("b", port), "it is a Sentinel, which needs redis+sentinel://")
        self.wait_for(self.replica("c", f"redis+sentinel://127.0.0.1:{port}/other"),
                      "knows no primary named other")

    def test_a_closed_connection_is_no_outage(self) -> None:
        port = self.valkey()
        self.store(self.replica("a", port), port, 1)
        replica = self.replica("b", port)
        self.store(replica, port, 2)
        self.assertGreaterEqual(int(self.ask(port, "client", "kill", "type", "normal")), 2)
        self.assertEqual(self.hit_rate(replica, loop(1)), 1)
        self.assertNotIn("fails", replica.log)

    def test_a_cluster_is_refused_in_words(self) -> None:
        port = self.valkey("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
        replica = self.replica("a", port)
        self.wait_for(replica, "Redis Cluster, which is not supported")
        self.assertEqual(self.hit_rate(replica), 0)
        for url in ("redis+cluster://127.0.0.1:1", "redis://127.0.0.1:1,127.0.0.1:2"):
            self.assertIn("Cluster is not supported", self.refusal(*self.sharing(url)))

    def test_a_full_server_is_a_problem_until_it_has_room(self) -> None:
        port = self.valkey("--maxmemory", "1")
        replica = self.replica("a", port)
        self.hit_rate(replica)
        self.wait_for(replica, "OOM")
        self.ask(port, "config", "set", "maxmemory", "0")
        self.store(replica, port, 1)
        wait_until(lambda: "fails" not in self.state(replica), "the problem's end")


class Slowness(ValkeyTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = self.valkey()
        self.network = self.gate(self.port)

    def impatient(self, name: str, *flags: str) -> Replica:
        """It is connected, so no stall of the machine can make an outage any more."""
        replica = self.replica(name, self.network.port, "--cache-timeout=2", *flags)
        wait_until(lambda: (metrics := replica.metrics())["tierup_cache_shared_up"]
                   and metrics["tierup_cache_shared_latency_seconds"], "the first reply")
        return replica

    def test_lookups_do_not_wait_for_each_other(self) -> None:
        replica = self.replica("a", self.network.port, "--cache-timeout=1000")
        self.store(replica, self.port, 1)
        before = self.network.lookups
        self.network.is_open.clear()
        clients = [self.spawn(["-e", loop(k)], EAGER | replica.variables) for k in range(2, 10)]
        wait_until(lambda: self.network.lookups == before + 8, "all lookups, with none answered")
        self.network.is_open.set()
        self.assertEqual([client.wait() for client in clients], [0] * 8)

    def test_a_lookup_ends_at_the_timeout_though_the_server_still_talks(self) -> None:
        self.store(self.replica("a", self.port), self.port, 1)
        [entry] = self.ask(self.port, "keys", "*").split()
        # It would take more than an hour.
        self.ask(self.port, "setrange", entry, "5000000", "x")
        self.network.trickles, self.network.delay = True, 0.001
        replica = self.impatient("b")
        self.assertEqual(self.hit_rate(replica, loop(1)), 0)
        self.assertEqual(replica.metrics()["tierup_cache_shared_timeouts_total"], 1)
        self.assertIn("lookups that timed out: 1", self.state(replica))

    def test_a_silent_server_is_an_outage_that_no_request_waits_for(self) -> None:
        self.network.is_open.clear()
        replica = self.replica("a", self.network.port, "--cache-timeout=0.05")
        self.wait_for(replica, "does not answer")
        self.assertEqual(self.hit_rate(replica), 0)
        self.assertEqual(replica.metrics()["tierup_cache_shared_timeouts_total"], 0)

    def test_a_server_that_freezes_is_an_outage_though_its_kernel_takes_commands(self) -> None:
        port = free_port()
        server = self.start_redis(port, program=VALKEY)
        replica = self.replica("a", port, "--cache-timeout=1")
        wait_until(lambda: replica.metrics()["tierup_cache_shared_latency_seconds"], "a reply")
        server.send_signal(signal.SIGSTOP)
        self.assertEqual(self.hit_rate(replica), 0)
        wait_until(lambda: "no answer within 1000 ms" in replica.log, "the outage")

    def test_a_write_that_takes_longer_than_the_timeout_is_no_outage(self) -> None:
        replica = self.impatient("a", "--first-tier-only")
        before = replica.log
        self.network.bandwidth = 4000
        self.hit_rate(replica, f"local s = 0 for i = 1, 99 do {'s = (s ~ 7) % i + i ' * 100} end")
        entry = wait_until(lambda: self.ask(self.port, "keys", "*"), "the entry")
        self.assertGreater(int(self.ask(self.port, "strlen", entry)), 3 * self.network.bandwidth)
        self.assertEqual(replica.log, before)

    def test_a_stuck_disk_holds_up_no_hit_no_note_and_no_status(self) -> None:
        first = self.replica("a", self.port)
        for number in (1, 2):
            self.store(first, self.port, number)
        stuck = self.sandbox.folder / "stuck"
        replica = self.start("b", *self.sharing(f"redis://127.0.0.1:{self.port}"),
                             "--cache-memory=0", LD_PRELOAD=str(PRETENCE), PRETEND_STUCK=str(stuck))
        self.store(replica, self.port, 3)
        stuck.touch()
        self.assertEqual([self.hit_rate(replica, loop(k)) for k in (1, 2, 3)], [1, 1, 1])
        self.hit_rate(replica.variables | {"TIERUP_WARM_START": "on"}, loop(3))
        wait_until(lambda: "entries 1, and 3 that wait" in self.tool(replica, "status").stdout,
                   "the note")
        stuck.unlink()
        self.await_idle(replica)
        self.assertIn("cache entries 4\n", self.tool(replica, "status").stdout)

    def test_a_slow_server_shows_and_the_first_tier_does_not_wait_for_it(self) -> None:
        self.network.delay = 6.1
        replica = self.replica("a", self.network.port, "--cache-timeout=60")
        self.wait_for(replica, "is slow")
        self.network.is_open.clear()
        for k, warm_start in enumerate(("off", "on"), 1):
            self.hit_rate(
                replica.variables | {"TIERUP_TIER": "first", "TIERUP_WARM_START": warm_start},
                loop(k))
        metrics = replica.metrics()
        self.assertEqual([metrics[f"tierup_cache_shared_{name}"]
                          for name in ("up", "slow", "timeouts_total")], [1, 1, 0])


class Tls(ValkeyTest):
    def setUp(self) -> None:
        super().setUp()
        certificate, key, self.authority = self.certify("valkey")
        self.secure = free_port()
        self.plain = self.valkey("--tls-port", str(self.secure), "--tls-cert-file", certificate,
                                 "--tls-key-file", key, "--tls-ca-cert-file", self.authority)
        self.url = f"rediss://127.0.0.1:{self.secure}"
        certificate, key, _ = self.certify("replica")
        self.identity = [f"--cache-cert={certificate}", f"--cache-key={key}"]

    def test_replicas_share_code(self) -> None:
        flags = [*self.identity, f"--cache-ca={self.authority}"]
        self.store(self.replica("a", self.url, *flags), self.plain, 1)
        self.assertEqual(self.hit_rate(self.replica("b", self.url, *flags), loop(1)), 1)

    def test_the_server_must_prove_its_name(self) -> None:
        self.wait_for(self.replica("a", self.url, *self.identity), "its certificate is refused")
        replica = self.replica("b", f"rediss://localhost:{self.secure}", *self.identity,
                               f"--cache-ca={self.authority}")
        self.wait_for(replica, "hostname mismatch")

    def test_unfit_files_are_errors(self) -> None:
        for url, flag, words in (
            (self.url, "--cache-ca=missing", "cannot use missing: No such file"),
            (self.url, self.identity[0], "need each other"),
            ("redis://127.0.0.1:1", f"--cache-ca={self.authority}", "need a rediss:// URL"),
        ):
            self.assertIn(words, self.refusal(*self.sharing(url), flag))


class Purge(ValkeyTest):
    def test_it_takes_all_our_entries_and_nothing_else(self) -> None:
        port = self.valkey()
        replica = self.replica("a", port)
        self.store(replica, port, 1)
        self.ask(port, "eval", "for i = 1, 3000 do redis.call('set', 'tierup:' .. i, i) end", "0")
        self.ask(port, "set", "basket", "apples")
        self.tool(replica, "cache", "clear")
        self.assertEqual(self.hit_rate(replica, loop(1)), 1)
        self.assertIn("(entries: 3001)", self.tool(replica, "cache", "clear", "--shared").stdout)
        self.assertEqual(self.ask(port, "keys", "*"), "basket")
        self.assertEqual(self.hit_rate(replica, loop(1)), 0)

    def test_failure_is_an_error_in_words(self) -> None:
        command = ("cache", "clear", "--shared")
        for result, words in (
            (self.tool(self.replica("a", self.gate(0).port), *command), "its shared cache fails"),
            (self.tool(self.start("b"), *command), "it has no shared cache"),
            (self.sandbox.run([BIN / "tierup", *command]), "needs a running daemon"),
        ):
            self.assertEqual(result.status, 1)
            self.assertIn(words, result.stderr)
