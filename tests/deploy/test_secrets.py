"""deploy/make-secrets: each certificate is good for its own part and no other."""

from tests.clients.support import EAGER
from tests.deploy.containers import DEPLOY
from tests.deploy.support import SecretsTest
from tests.fleet.support import free_port
from tests.lua.support import HOT_LOOP
from tools.languages import LUA


class Secrets(SecretsTest):
    def test_renewal_keeps_the_tenant_and_the_secrets(self) -> None:
        port = free_port()
        self.start("a", *self.tls_flags(port, self.identity("daemon")))
        self.assertEqual(self.hit_rate(self.client(port)), 0)
        secret = (self.secrets / "cache" / "secret").read_text()
        self.make_secrets("daemon", "127.0.0.1", "::1")
        self.make_secrets("client", "shop")
        self.make_secrets("client", "bank")
        self.assertEqual((self.secrets / "cache" / "secret").read_text(), secret)
        self.assertEqual(self.hit_rate(self.client(port)), 1)
        self.assertEqual(self.hit_rate(self.tls_client(port, self.identity("clients/bank"))), 0)

    def test_client_certificate_cannot_serve(self) -> None:
        # It has the right name, so only its use is wrong.
        self.make_secrets("client", "localhost")
        port = free_port()
        self.start("a", *self.tls_flags(port, self.identity("clients/localhost")))
        client = self.client(port) | EAGER | {"TIERUP_SERVER": f"localhost:{port}"}
        result = self.sandbox.run([LUA.client, "-e", HOT_LOOP], environment=client)
        self.assertEqual((result.status, result.stats["regions_installed"]), (70, 0))

    def test_another_user_can_read_only_what_is_mounted(self) -> None:
        shared = {str(path.relative_to(self.secrets)): path.stat().st_mode & 0o077
                  for path in [self.secrets, *self.secrets.rglob("*")]
                  if path.stat().st_mode & 0o077}
        self.assertEqual(shared, {
            "daemon": 0o055, "daemon/tls.crt": 0o044, "daemon/tls.key": 0o044,
            "daemon/ca.crt": 0o044, "cache": 0o055, "cache/secret": 0o044, "cache/password": 0o044})

    def test_what_is_unfit_is_refused(self) -> None:
        self.secrets.chmod(0o755)
        for arguments, words in (
            (["client", "../daemon"], "is no host name"),
            (["daemon"], "Usage"),
            (["client", "shop"], "must have mode 700"),
        ):
            result = self.sandbox.run([DEPLOY / "make-secrets", self.secrets, *arguments])
            self.assertEqual(result.status, 2)
            self.assertIn(words, result.stderr)
