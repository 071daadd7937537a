"""TCP needs mutual TLS, and each identity is a tenant with code of its own."""

from tests.clients.support import EAGER, WAITING, wait_until
from tests.fleet.support import FleetTest, free_port
from tests.lua.support import HOT_LOOP
from tools.languages import LUA
from tools.sandbox import BIN, Result


class Tls(FleetTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = free_port()
        self.identity = self.certify("daemon")

    def attempt(self, client: dict[str, str]) -> Result:
        result = self.sandbox.run([LUA.client, "-e", HOT_LOOP], environment=EAGER | client)
        self.assertEqual((result.status, result.stats["regions_installed"]), (70, 0))
        return result

    def test_tenants_share_nothing(self) -> None:
        replica = self.start("a", *self.tls_flags(self.port, self.identity))
        red, blue = (self.tls_client(self.port, self.certify(name)) for name in ("red", "blue"))
        self.assertEqual([self.hit_rate(each) for each in (red, blue, red, blue)], [0, 0, 1, 1])
        self.assertEqual(self.hit_rate(replica), 0)
        self.assertEqual(self.hit_rate(self.tls_client(self.port, self.certify("red"))), 1)

    def test_client_of_another_authority_is_refused(self) -> None:
        replica = self.start("a", *self.tls_flags(self.port, self.identity))
        self.attempt(self.tls_client(self.port, self.certify("stranger", authority="other")))
        wait_until(lambda: "certificate verify failed" in replica.log, "the reason in the log")

    def test_daemon_of_another_authority_is_refused_in_words(self) -> None:
        self.start("a", *self.tls_flags(self.port, self.certify("impostor", authority="other")))
        client = self.tls_client(self.port, self.certify("red"))
        self.assertIn("is not trusted: unable to get local issuer", self.attempt(client).stderr)

    def test_client_with_bad_files_says_so_once_and_runs(self) -> None:
        client = self.tls_client(self.port, self.certify("red")) | {"TIERUP_TLS_KEY": "missing.key"}
        result = self.sandbox.run([LUA.client, "-e", HOT_LOOP], environment=WAITING | client)
        self.assertEqual((result.status, result.stdout), (0, "299998.5\n"))
        self.assertRegex(result.stderr, r"^tierup: cannot read /.*missing\.key: .* the JIT\n$")

    def test_tenant_may_see_the_status_but_not_clear_the_cache(self) -> None:
        self.start("a", *self.tls_flags(self.port, self.identity))
        client = self.tls_client(self.port, self.certify("red"))
        self.hit_rate(client)
        self.assertEqual(self.sandbox.run([BIN / "tierup", "status"], environment=client).status, 0)
        cleared = self.sandbox.run([BIN / "tierup", "cache", "clear"], environment=client)
        self.assertIn("only on the daemon's Unix socket", cleared.stderr)
        self.assertEqual(self.hit_rate(client), 1)

    def test_what_the_daemon_cannot_use_is_an_error_in_words(self) -> None:
        certificate, key, authority = self.identity
        for files, words in (
            ([key, key, authority], "holds no PEM certificate"),
            ([certificate, certificate, authority], "holds no unencrypted PEM private key"),
            ([certificate, self.certify("red")[1], authority], "is not the key of"),
            (self.certify("old", days=-1), "has expired"),
            (self.certify("early", start=1), "early.crt is not valid until 20"),
            ([certificate, key, "missing"], "cannot read missing"),
        ):
            self.assertIn(words, self.refusal(*self.tls_flags(self.port, files)))
        self.start("a", *self.tls_flags(self.port, self.identity))
        self.assertIn("the port is in use", self.refusal(*self.tls_flags(self.port, self.identity)))
