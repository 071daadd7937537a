"""Replicas share code through Redis, which can neither forge it nor hold them up."""

import signal

from tests.clients.support import wait_until
from tests.fleet.support import FleetTest, Replica, free_port


class SharedCache(FleetTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def redis(self, *words: str) -> str:
        return self.sandbox.run(["redis-cli", "-p", str(self.port), *words]).stdout.strip()

    def filled(self) -> Replica:
        replica = self.start("first", *self.sharing(self.url))
        self.assertEqual(self.hit_rate(replica), 0)
        stored = self.tool(replica, "cache").stdout.split()[2]
        wait_until(lambda: self.redis("dbsize") == stored, "Redis to have the code")
        return replica

    def test_another_replica_hits(self) -> None:
        self.start_redis(self.port)
        self.filled()
        self.assertEqual(self.hit_rate(self.start("b", *self.sharing(self.url))), 1)

    def test_entries_sealed_with_another_secret_are_misses(self) -> None:
        self.start_redis(self.port)
        self.filled()
        replica = self.start("b", *self.sharing(self.url, "t" * 32))
        self.assertEqual(self.hit_rate(replica), 0)
        self.assertIn("fails authentication", replica.log)

    def test_entries_moved_to_another_key_are_misses(self) -> None:
        self.start_redis(self.port)
        replica = self.filled()
        [victim] = self.redis("keys", "*").split()
        self.hit_rate(replica, "local s = 0 for i = 1, 99 do s = s - i end")
        wait_until(lambda: self.redis("dbsize") == "2", "another entry")
        [other] = set(self.redis("keys", "*").split()) - {victim}
        self.redis("rename", other, victim)
        self.assertEqual(self.hit_rate(self.start("b", *self.sharing(self.url))), 0)

    def test_password_and_database(self) -> None:
        self.start_redis(self.port, "--requirepass", "p@ss word")
        url = f"REDIS://:p%40ss%20word@127.0.0.1:{self.port}/3"
        replica = self.start("a", *self.sharing(url))
        self.hit_rate(replica)
        wait_until(lambda: self.redis("-a", "p@ss word", "-n", "3", "dbsize") != "0", "an entry")
        self.assertNotIn("word", replica.log + self.tool(replica, "status").stdout)

    def test_password_from_a_file(self) -> None:
        self.start_redis(self.port, "--requirepass", "p%40ss")
        flags = [*self.sharing(self.url), "--cache-password"]
        self.hit_rate(self.start("a", *flags, str(self.sandbox.write("password", "p%40ss\n"))))
        wait_until(lambda: self.redis("-a", "p%40ss", "dbsize") != "0", "an entry")
        self.assertIn("cannot read missing", self.refusal(*flags, "missing"))

    def test_outage_only_slows_compiles(self) -> None:
        replica = self.start("a", *self.sharing(self.url), "--cache-timeout=0.25")
        self.hit_rate(replica)
        wait_until(lambda: "fails" in self.tool(replica, "status").stdout, "the problem")
        redis = self.start_redis(self.port)
        programs = (f"local s = 0 for i = 1, 99 do s = s + i % {k} end" for k in range(2, 9999))
        wait_until(lambda: self.hit_rate(replica, next(programs)) == 0 and "is back" in replica.log,
                   "the daemon to connect again")
        redis.send_signal(signal.SIGSTOP)
        self.assertEqual(self.hit_rate(replica, next(programs)), 0)

    def test_unfit_settings_are_errors(self) -> None:
        self.assertIn("needs --cache-secret", self.refusal("--cache-url", self.url))
        self.assertIn("at least 32 bytes", self.refusal(*self.sharing(self.url, "short")))
        self.assertIn("must be redis://", self.refusal(*self.sharing("memcached://127.0.0.1")))
