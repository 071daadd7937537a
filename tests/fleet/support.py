"""Replicas, certificates and Redis, each private to a test and on loopback."""

import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.clients.support import EAGER, wait_until
from tests.lua.support import HOT_LOOP, LuaTest
from tools.sandbox import BIN, Process, Result, daemon_address, start_daemon


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Replica:
    process: Process
    folder: Path

    @property
    def address(self) -> str:
        return daemon_address(self.folder)

    @property
    def log(self) -> str:
        return (self.folder / "daemon.log").read_text()

    @property
    def cache_file(self) -> Path:
        return self.folder / "blobs" / "cache.sqlite"

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class FleetTest(LuaTest):
    def start(self, name: str, *flags: str) -> Replica:
        """A daemon with a folder of its own, which a later one of that name inherits."""
        folder = self.sandbox.folder / name
        folder.mkdir(exist_ok=True)
        replica = Replica(start_daemon(folder, flags, self.sandbox.environment), folder)
        self.addCleanup(replica.kill)
        wait_until(lambda: "listens on unix" in replica.log, "the daemon")
        return replica

    def start_redis(self, port: int, *flags: str) -> Process:
        redis = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", *flags],
            stdout=subprocess.DEVNULL, cwd=self.sandbox.folder)
        self.addCleanup(redis.wait)
        self.addCleanup(redis.kill)
        wait_until(lambda: is_listening(port), "Redis")
        return redis

    def sharing(self, url: str, secret: str = "s" * 32) -> list[str]:
        file = self.sandbox.write(f"secret-{secret[:1]}", secret)
        return ["--cache-url", url, "--cache-secret", str(file)]

    def certify(self, name: str, authority: str = "ca", days: int = 2) -> list[str]:
        """The certificate, the key and the authority `ca`, of a new identity for 127.0.0.1."""
        def openssl(line: str) -> None:
            result = self.sandbox.run(["openssl", *line.split()])
            self.assertEqual(result.status, 0, result.stderr)

        new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        for each in {"ca", authority}:
            if not (self.sandbox.folder / f"{each}.crt").exists():
                openssl(f"req -x509 {new_key} -subj /CN={each} -keyout {each}.key -out {each}.crt")
        openssl(f"req {new_key} -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 "
                f"-keyout {name}.key -out {name}.csr")
        openssl(f"x509 -req -in {name}.csr -CA {authority}.crt -CAkey {authority}.key -days {days} "
                f"-copy_extensions copy -out {name}.crt")
        files = (f"{name}.crt", f"{name}.key", "ca.crt")
        return [str(self.sandbox.folder / file) for file in files]

    def tls_flags(self, port: int, files: list[str]) -> list[str]:
        return ["--listen", f"127.0.0.1:{port}",
                *(f"--tls-{flag}={file}" for flag, file in zip(("cert", "key", "ca"), files))]

    def tls_client(self, port: int, files: list[str]) -> dict[str, str]:
        names = ("TIERUP_TLS_CERT", "TIERUP_TLS_KEY", "TIERUP_TLS_CA")
        return {"TIERUP_SERVER": f"127.0.0.1:{port}", **dict(zip(names, files))}

    def hit_rate(self, client: Replica | dict[str, str], program: str = HOT_LOOP) -> float:
        """Runs a program natively, and gives the share of its regions that came from the cache."""
        variables = {"TIERUP_SERVER": client.address} if isinstance(client, Replica) else client
        result = self.assert_like_stock(["-e", program], EAGER | variables)
        self.assert_ran_natively(result)
        return result.stats["cache_hits"] / result.stats["regions_installed"]

    def tool(self, replica: Replica, *arguments: str) -> Result:
        return self.sandbox.run([BIN / "tierup", *arguments],
                                environment={"TIERUP_SERVER": replica.address})

    def refusal(self, *flags: str) -> str:
        """What a daemon that must not start says."""
        result = self.sandbox.run([BIN / "tierupd", *flags], timeout=30)
        self.assertIn(result.status, (1, 2))
        return result.stderr
