"""Certificates change and expire under a running daemon, and its clients come back."""

import re
import select
import shutil
import signal
import ssl
import urllib.error
from pathlib import Path

from tests.clients.support import WAITING, wait_until
from tests.fleet.support import EVER_NEW, PRETENCE, FleetTest, Replica, free_port
from tools.sandbox import BIN, Process

EXPIRY = "tierup_certificate_expiry_timestamp_seconds"


class Renewal(FleetTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = free_port()
        self.red = self.tls_client(self.port, self.certify("red"))

    def mount(self, files: list[str], place: str = "tls") -> list[str]:
        """Swaps all three at once, as a kubelet does with a Secret."""
        link = self.sandbox.folder / place
        folder = self.sandbox.folder / f"{place}-{len(list(self.sandbox.folder.iterdir()))}"
        folder.mkdir()
        names = ("tls.crt", "tls.key", "ca.crt")
        for file, name in zip(files, names):
            shutil.copy(file, folder / name)
        link.with_suffix(".new").symlink_to(folder)
        link.with_suffix(".new").rename(link)
        return [str(link / name) for name in names]

    def expiry_of(self, certificate: str) -> int:
        text = self.sandbox.run(["openssl", "x509", "-enddate", "-noout", "-in", certificate])
        return ssl.cert_time_to_seconds(text.stdout.strip().removeprefix("notAfter="))

    def complaining(self, variables: dict[str, str], words: str) -> Process:
        client = self.spawn(["-e", EVER_NEW], WAITING | variables)
        assert client.stderr
        self.assertTrue(select.select([client.stderr], [], [], 60)[0], "it says nothing")
        self.assertRegex(client.stderr.readline().decode(), f"^tierup: .*{words}.* the JIT\n")
        return client

    def assert_comes_back(self, client: Process, replica: Replica) -> None:
        wait_until(lambda: replica.metrics()["tierup_compiles_total"] > 0, "the client")
        self.sandbox.write("enough", "")
        self.assertEqual((client.communicate()[1], client.returncode), (b"", 0))

    def test_expiry_fails_readiness_until_a_renewal(self) -> None:
        past = self.sandbox.write("past", "")
        files = self.mount(self.certify("old", days=-1))
        replica = self.start("a", *self.tls_flags(self.port, files),
                             LD_PRELOAD=str(PRETENCE), PRETEND_PAST=str(past))
        self.assertEqual(replica.get("/healthz"), "ok\n")
        self.assertEqual(replica.metrics()[EXPIRY], self.expiry_of(files[0]))
        past.unlink()
        with self.assertRaises(urllib.error.HTTPError) as raised:
            replica.get("/healthz")
        with raised.exception as reply:
            self.assertEqual((reply.code, reply.read()), (503, b"the certificate has expired\n"))
        self.assertRegex(self.tool(replica, "status").stdout, r"certificate +expired on 20")
        self.assertIn("has expired", replica.log)
        client = self.complaining(self.red, "certificate has expired")

        self.mount(self.certify("new"))
        self.assertEqual(replica.get("/healthz"), "ok\n")
        self.assertEqual(replica.metrics()[EXPIRY], self.expiry_of(files[0]))
        self.assert_comes_back(client, replica)

    def test_the_authoritys_expiry_counts_if_it_is_sooner(self) -> None:
        files = self.certify("daemon", days=400)
        replica = self.start("a", *self.tls_flags(self.port, files))
        self.assertEqual(replica.metrics()[EXPIRY], self.expiry_of(files[2]))

    def test_an_expired_certificate_that_the_chain_does_not_need_is_ignored(self) -> None:
        files = self.certify("daemon")
        expiry = self.expiry_of(files[0])
        with open(files[0], "a") as chain, open(self.certify("extra", days=-1)[0]) as extra:
            chain.write(extra.read())
        replica = self.start("a", *self.tls_flags(self.port, files))
        self.assertEqual(replica.metrics()[EXPIRY], expiry)

    def test_unfit_files_leave_the_old_ones_in_use(self) -> None:
        files = self.mount(self.certify("old"))
        replica = self.start("a", *self.tls_flags(self.port, files))
        certificate, key, _ = self.certify("new")
        shutil.copy(certificate, files[0])
        self.hit_rate(self.red)
        self.assertEqual(replica.metrics()["tierup_certificate_files_up"], 0)
        self.assertIn("is not the key of", self.tool(replica, "status").stdout)
        shutil.copy(key, files[1])
        self.assertEqual(replica.metrics()["tierup_certificate_files_up"], 1)

    def test_a_renewal_is_taken_up_only_once_it_is_valid(self) -> None:
        past = self.sandbox.write("past", "")
        files = self.mount(self.certify("old"))
        replica = self.start("a", *self.tls_flags(self.port, files),
                             LD_PRELOAD=str(PRETENCE), PRETEND_PAST=str(past))
        expiry = self.expiry_of(files[0])
        self.mount(self.certify("new", days=9, start=-1))
        self.assertEqual(replica.metrics()[EXPIRY], expiry)
        self.assertIn("tls.crt is not valid until", self.tool(replica, "status").stdout)
        self.hit_rate(self.red)
        past.unlink()
        self.assertEqual(replica.metrics()[EXPIRY], self.expiry_of(files[0]))

    def test_files_can_be_checked_before_a_restart(self) -> None:
        fit, other = self.certify("fit"), self.certify("other")
        for files, complaint in ((fit, ""), ((fit[0], other[1], fit[2]), "other.key"),
                                 (self.certify("early", start=1), "early.crt is not valid until"),
                                 (self.certify("late", days=-1, start=-2), "expired")):
            with self.subTest(complaint):
                result = self.sandbox.run(
                    [BIN / "tierupd", "--check-tls", *self.tls_flags(self.port, files)])
                self.assertEqual(result.status != 0, bool(complaint), result.stderr)
                self.assertIn(complaint, result.stderr)

    def test_client_whose_certificate_is_not_yet_valid_says_so(self) -> None:
        self.start("a", *self.tls_flags(self.port, self.certify("daemon")))
        self.complaining(self.tls_client(self.port, self.certify("blue", start=1)),
                         "blue.crt is not valid until")

    def test_sighup_reloads_and_does_not_stop(self) -> None:
        replica = self.start("a", *self.tls_flags(self.port, self.mount(self.certify("old"))))
        self.mount(self.certify("new"))
        for each in (replica, self.start("with-no-tls")):
            each.process.send_signal(signal.SIGHUP)
            wait_until(lambda: "SIGHUP" in each.log, "the signal")
            self.hit_rate(each)
        self.assertIn("took up the new certificates", replica.log)

    def test_client_of_another_authority_is_told_counted_and_later_admitted(self) -> None:
        files = self.mount(self.certify("daemon"))
        replica = self.start("a", *self.tls_flags(self.port, files))
        stranger = self.tls_client(self.port, self.certify("stranger", authority="other"))
        self.assertEqual(replica.metrics()["tierup_refused_handshakes_total"], 0)
        words = re.escape("stranger.crt, which CN=other signed")
        client = self.complaining(stranger, words)
        self.assertGreater(replica.metrics()["tierup_refused_handshakes_total"], 0)
        self.assertRegex(self.tool(replica, "status").stdout, r"handshakes +[1-9]\d* refused")
        self.assertRegex(self.sandbox.run([BIN / "tierup", "status"], environment=stranger).stderr,
                         words)
        both = Path(files[2]).read_text() + (self.sandbox.folder / "other.crt").read_text()
        self.mount([*files[:2], str(self.sandbox.write("both.crt", both))])
        self.assert_comes_back(client, replica)

    def test_client_takes_up_its_own_renewal(self) -> None:
        replica = self.start("a", *self.tls_flags(self.port, self.certify("daemon")))
        files = self.mount(self.certify("blue", days=-1), "blue")
        client = self.complaining(self.tls_client(self.port, files), "tls.crt has expired")
        self.mount(self.certify("blue"), "blue")
        self.assert_comes_back(client, replica)
