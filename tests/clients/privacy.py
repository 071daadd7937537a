"""Runs a program with one secret and then with another. The daemon must not see a difference.

That finds a secret in any encoding, and any hash of it. A program gets its secret text as the
variable TOKEN, a secret number as PIN, and the text in place of each `SECRET` in its source, its
arguments and its input.
"""

from collections.abc import Sequence

from tests.clients.support import ClientTest, wait_until
from tests.clients.wiretap import wiretap
from tools.sandbox import BIN, Result, daemon_address

SECRETS = {"zq7Hunter2Walrus": "918273645", "zq9Tr0ub4dorQuux": "546372819"}


class PrivacyTest(ClientTest):
    def setUp(self) -> None:
        super().setUp()
        self.sandbox.start_daemon(["--log-level=debug"])
        self.tap = self.enterContext(
            wiretap(self.sandbox.folder / "tap.sock", daemon_address(self.sandbox.folder)))
        self.runs = 0

    @property
    def log(self) -> str:
        return (self.sandbox.folder / "daemon.log").read_text()

    def run_with(self, secret: str, source: str, arguments: Sequence[str], stdin: str) -> Result:
        script = "program" + self.language.suffix
        self.sandbox.write(script, source.replace("SECRET", secret))
        result = self.assert_like_stock(
            [argument.replace("SECRET", secret) for argument in arguments or [script]],
            {"TIERUP_SERVER": self.tap.address, "TIERUP_WAIT": "on", "TIERUP_TIER": "optimized",
             "TOKEN": secret, "PIN": SECRETS[secret]},
            stdin.replace("SECRET", secret))
        self.assertEqual(result.status, 0, result.stderr)
        self.assert_ran_natively(result)
        self.runs += 1
        wait_until(lambda: self.log.count(": left") == self.runs, "the end of the session")
        return result

    def assert_nowhere(self, secret: str) -> None:
        places = {"the wire": b"".join([*self.tap.connections, *self.tap.sessions()]),
                  "the log": self.log.encode()}
        for file in (self.sandbox.folder / "blobs").glob("cache.sqlite*"):
            places[file.name] = file.read_bytes()
        self.assertIn("cache.sqlite", places)
        self.assertEqual([name for name, data in places.items() if secret.encode() in data], [])

    def assert_private(
        self, source: str = "", arguments: Sequence[str] = (), stdin: str = ""
    ) -> None:
        """The source is the file `program`, which runs unless there are arguments."""
        for secret in SECRETS:
            self.sandbox.run([BIN / "tierup", "cache", "clear"])
            self.run_with(secret, source, arguments, stdin)
            self.assert_nowhere(secret)
        first, second = self.tap.sessions()[-2:]
        self.assertTrue(first == second, "what was sent depends on the secret")

    def assert_private_and_warm(self, source: str) -> None:
        """Also, a process with another secret takes all its code from the cache, unprofiled."""
        self.assert_private(source)
        stats = self.run_with(next(iter(SECRETS)), source, (), "").stats
        self.assertEqual((stats["warm_starts"], stats["cache_hits"]), (stats["requests"],) * 2)
