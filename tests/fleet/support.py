"""Replicas, certificates and Redis, each private to a test and on loopback."""

import re
import socket
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from tests.clients.support import EAGER, wait_until
from tests.lua.support import HOT_LOOP, LuaTest
from tools.languages import LUA
from tools.sandbox import BIN, ROOT, Command, Process, Result, daemon_address, start_daemon

TOOLS = ROOT / ".deps" / "deploy" / "bin"
# ./dev test gets it if there is a micromamba or conda, as in CI.
VALKEY = TOOLS / "valkey-server" if (TOOLS / "valkey-server").exists() else Path("redis-server")
PRETENCE = BIN / "fleet_pretence.so"
# In days from now. It is before what PRETEND_PAST shows.
LONG_AGO = -20
# New code keeps getting hot until there is a file `enough`.
EVER_NEW = """
for k = 100, math.maxinteger do
  load("local s = 0 for i = 1, 30000 do s = s + i % " .. k .. " end")()
  if io.open("enough") then break end
  os.execute("sleep 0.05")
end"""


def loop(number: int) -> str:
    """A program with one region, which no other number's has."""
    return f"local s = 0 for i = 1, 99 do s = s + (i ~ {1000 + number}) end"


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return str(reply.read().decode())


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def has_ipv6() -> bool:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def is_listening(port: int, host: str = "127.0.0.1") -> bool:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        return probe.connect_ex((host, port)) == 0


@dataclass
class Replica:
    process: Process
    folder: Path

    @property
    def address(self) -> str:
        return daemon_address(self.folder)

    @property
    def variables(self) -> dict[str, str]:
        return {"TIERUP_SERVER": self.address}

    @property
    def metrics_address(self) -> str:
        return str(re.findall(r"serves metrics on ([^\s\"]+)", self.log)[0])

    def get(self, path: str) -> str:
        return fetch(f"http://{self.metrics_address}{path}")

    def metrics(self) -> dict[str, float]:
        rows = (line.rpartition(" ") for line in self.get("/metrics").splitlines())
        return {name: float(value) for name, _, value in rows if not name.startswith("#")}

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
    def start(self, name: str, *flags: str, **variables: str) -> Replica:
        """A daemon with a folder of its own, which a later one of that name inherits."""
        folder = self.sandbox.folder / name
        folder.mkdir(exist_ok=True)
        environment = self.sandbox.environment | {"TIERUP_METRICS": "127.0.0.1:0"} | variables
        replica = Replica(start_daemon(folder, flags, environment), folder)
        self.addCleanup(replica.kill)
        wait_until(lambda: "listens on unix" in replica.log, "the daemon")
        return replica

    def spawn(self, arguments: Command, variables: dict[str, str],
              wrapper: Command = ()) -> Process:
        """A Lua program, which runs beside the test."""
        client = self.enterContext(subprocess.Popen(
            [*wrapper, LUA.client, *arguments], env=self.sandbox.environment | variables,
            cwd=self.sandbox.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, bufsize=0))
        self.addCleanup(client.kill)
        return client

    def start_redis(self, port: int, *flags: str, program: str | Path = "redis-server") -> Process:
        redis = subprocess.Popen(
            [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", *flags],
            stdout=subprocess.DEVNULL, cwd=self.sandbox.folder)
        self.addCleanup(redis.wait)
        self.addCleanup(redis.kill)
        wait_until(lambda: is_listening(port), "Redis")
        return redis

    def sharing(self, url: str, secret: str = "s" * 32) -> list[str]:
        file = self.sandbox.write(f"secret-{secret[:1]}", secret)
        # A busy machine must not turn a hit into a miss.
        return ["--cache-url", url, "--cache-secret", str(file), "--cache-timeout=60"]

    def certify(self, name: str, authority: str = "ca", days: int = 2,
                start: int = LONG_AGO) -> list[str]:
        """The certificate, the key and the authority `ca`, of a new identity for 127.0.0.1. It
        lasts from `start` to `days` days from now."""
        def openssl(line: str, day: int = LONG_AGO) -> None:
            result = self.sandbox.run(
                ["openssl", *line.split()],
                environment={"LD_PRELOAD": str(PRETENCE), "PRETEND_DAYS": str(day)})
            self.assertEqual(result.status, 0, result.stderr)

        new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        for each in {"ca", authority}:
            if not (self.sandbox.folder / f"{each}.crt").exists():
                openssl(f"req -x509 {new_key} -subj /CN={each} -days {30 - LONG_AGO} "
                        f"-keyout {each}.key -out {each}.crt")
        openssl(f"req {new_key} -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 "
                f"-keyout {name}.key -out {name}.csr")
        openssl(f"x509 -req -in {name}.csr -CA {authority}.crt -CAkey {authority}.key "
                f"-days {days - start} -copy_extensions copy -out {name}.crt", start)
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
        variables = client.variables if isinstance(client, Replica) else client
        result = self.assert_like_stock(["-e", program], EAGER | variables)
        self.assert_ran_natively(result)
        return result.stats["cache_hits"] / result.stats["regions_installed"]

    def tool(self, replica: Replica, *arguments: str) -> Result:
        return self.sandbox.run([BIN / "tierup", *arguments],
                                environment={"TIERUP_SERVER": replica.address})

    def await_idle(self, replica: Replica) -> None:
        wait_until(lambda: re.search(r"^idle +yes", self.tool(replica, "status").stdout, re.M),
                   "the daemon to be idle")

    def refusal(self, *flags: str) -> str:
        """What a daemon that must not start says."""
        result = self.sandbox.run([BIN / "tierupd", *flags], timeout=30)
        self.assertIn(result.status, (1, 2))
        return result.stderr
