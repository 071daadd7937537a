"""Runs the containers of deploy/ as plain processes, with the programs of this build."""

import json
import os
import re
import shutil
import subprocess
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

from tests.clients.support import wait_until
from tests.deploy.containers import DEPLOY, Container, Json, from_deployment, image_environment
from tests.fleet.support import TOOLS, FleetTest, fetch, free_port, is_listening
from tools.sandbox import BIN, Command, Process

CHART = DEPLOY / "chart"
GRPC_PORT, METRICS_PORT, VALKEY_PORT = 7070, 9090, 6379
TEMPLATE = ["helm", "template", "jit", str(CHART), "--set=image.repository=tierup"]


def require_own_network() -> None:
    """For the slow checks, which use fixed ports and mount over /etc/hosts."""
    for kind in ("mnt", "net"):
        if os.readlink(f"/proc/self/ns/{kind}") == os.readlink(f"/proc/{os.getppid()}/ns/{kind}"):
            raise RuntimeError("run this through tests/deploy/check")


def dashboard_queries() -> list[str]:
    panels = json.loads((CHART / "dashboards" / "tierup.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


@dataclass
class Prometheus:
    port: int

    def ask(self, query: str) -> list[Json]:
        url = f"http://127.0.0.1:{self.port}/api/v1/query?query={urllib.parse.quote(query)}"
        return list(json.loads(fetch(url))["data"]["result"])


@dataclass
class Place:
    """Stands for a container's file system and network: a folder, and ports on loopback."""

    root: Path
    ports: dict[int, int]
    hosts: list[str]
    # Then it may listen on all addresses, and its hosts are at the IPv6 one of loopback.
    has_own_network: bool = False

    def translate(self, text: str) -> str:
        text = re.sub(r"(?<![\w/])(?=/(etc|run|tmp|var)/)", str(self.root), text)
        for host in self.hosts:
            text = text.replace(f"//{host}:", "//[::1]:" if self.has_own_network else "//0.0.0.0:")
        if self.has_own_network:
            return text
        text = re.sub(r"^:(?=\d)", "0.0.0.0:", text).replace(" -:: ", " ")
        for inside, outside in self.ports.items():
            text = re.sub(rf"(?<=[: ]){inside}\b", str(outside), text)
        return text.replace("0.0.0.0", "127.0.0.1")

    @property
    def environment(self) -> dict[str, str]:
        return {name: self.translate(value) for name, value in image_environment().items()
                if name != "PATH"}

    def get(self, path: str, port: int = METRICS_PORT) -> str:
        return fetch(f"http://127.0.0.1:{self.ports[port]}{path}")


class SecretsTest(FleetTest):
    def setUp(self) -> None:
        super().setUp()
        self.secrets = self.sandbox.folder / "deploy" / "secrets"
        self.make_secrets("daemon", "127.0.0.1", "tierup.jit.svc")
        self.make_secrets("client", "shop")

    def output_of(self, *command: str | Path, stdin: str = "") -> str:
        result = self.sandbox.run(command, stdin=stdin)
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        return result.stdout

    def make_secrets(self, *arguments: str) -> None:
        self.output_of(DEPLOY / "make-secrets", self.secrets, *arguments)

    def identity(self, folder: str) -> list[str]:
        return [str(self.secrets / folder / file) for file in ("tls.crt", "tls.key", "ca.crt")]

    def client(self, port: int) -> dict[str, str]:
        return self.tls_client(port, self.identity("clients/shop"))


class DeployTest(SecretsTest):
    def setUp(self) -> None:
        if not (TOOLS / "helm").exists():
            self.skipTest("./dev test gets the tools, if there is a micromamba or conda")
        super().setUp()
        environment = self.sandbox.environment
        environment["PATH"] = f"{BIN}:{environment['PATH']}:{TOOLS}"
        environment["HOME"] = str(self.sandbox.folder)
        environment["KUBECONFIG"] = str(self.sandbox.folder / "kubeconfig")
        self.valkey_port = free_port()

    def serve(self, command: Command, port: int, environment: dict[str, str],
              host: str = "127.0.0.1") -> Process:
        """Starts a server, and waits until it listens."""
        log = self.sandbox.folder / f"{port}.log"
        with log.open("wb") as stream:
            server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream,
                cwd=self.sandbox.folder, env=self.sandbox.environment | environment)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        wait_until(lambda: is_listening(port, host) or server.poll() is not None, str(command[0]))
        self.assertIsNone(server.poll(), log.read_text())
        return server

    def launch(self, container: Container, port: int, valkey_host: str = "") -> Place:
        ports = {GRPC_PORT: free_port(), METRICS_PORT: free_port(), VALKEY_PORT: self.valkey_port}
        place = Place(self.sandbox.folder / str(ports[port]), ports, [valkey_host])
        self.run_in(place, container, ports[port])
        return place

    def run_in(self, place: Place, container: Container, port: int,
               host: str = "127.0.0.1") -> None:
        """Starts a container, waits for its port, and runs its probe."""
        (place.root / "tmp").mkdir(parents=True, exist_ok=True)
        for inside, file in container.files.items():
            Path(place.translate(inside)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, place.translate(inside))
        self.serve(list(map(place.translate, container.command)), port, place.environment, host)
        if probe := list(map(place.translate, container.probe)):
            result = self.sandbox.run(probe, environment=place.environment)
            self.assertEqual(result.status, 0, result.stdout + result.stderr)

    def valkey(self, *words: str) -> str:
        return self.sandbox.run(["valkey-cli", "-p", str(self.valkey_port), *words]).stdout.strip()

    def wait_for_shared_code(self, metrics: str) -> None:
        [entries] = re.findall(r"^tierup_cache_entries (.*)", metrics, re.MULTILINE)
        password = (self.secrets / "cache" / "password").read_text().strip()
        wait_until(lambda: self.valkey("-a", password, "dbsize") == entries, "the code in Valkey")

    def assert_replicas_share_code(self, daemon: Container, valkey: Container, host: str) -> None:
        self.launch(valkey, VALKEY_PORT)
        self.assertIn("NOAUTH", self.valkey("ping"))
        first, second = (self.launch(daemon, METRICS_PORT, host) for _ in range(2))
        self.assertEqual(self.hit_rate(self.client(first.ports[GRPC_PORT])), 0)
        self.wait_for_shared_code(first.get("/metrics"))
        self.assertEqual(self.hit_rate(self.client(second.ports[GRPC_PORT])), 1)

    def compose_project(self) -> Json:
        file = shutil.copy(DEPLOY / "compose.yaml", self.secrets.parent)
        return json.loads(self.output_of(
            TOOLS / "docker-compose", "--file", file, "config", "--format=json"))

    def start_prometheus(self, targets: dict[str, str], *rules: Path) -> Prometheus:
        """`targets` has an address for each job."""
        port = free_port()
        settings = self.sandbox.write("prometheus.yaml", json.dumps({
            "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
            "rule_files": list(map(str, rules)),
            "scrape_configs": [{"job_name": job, "static_configs": [{"targets": [address]}]}
                               for job, address in targets.items()]}))
        self.serve(["prometheus", f"--config.file={settings}",
                    f"--web.listen-address=127.0.0.1:{port}"], port, {})
        log = self.sandbox.folder / f"{port}.log"
        wait_until(lambda: "ready to receive" in log.read_text(), "Prometheus")
        return Prometheus(port)


class ChartTest(DeployTest):
    def objects_in(self, text: str) -> dict[str, Json]:
        """By KIND/NAME."""
        # Nothing is patched: this turns YAML into JSON.
        lines = self.output_of("kubectl", "patch", "--local", "--filename=-", "--type=merge",
                               "--patch={}", '--output=jsonpath={@}{"\\n"}', stdin=text)
        return {f"{each['kind']}/{each['metadata']['name']}": each
                for each in map(json.loads, lines.splitlines())}

    def render(self, *settings: str) -> dict[str, Json]:
        return self.objects_in(self.output_of(*TEMPLATE, *(f"--set={each}" for each in settings)))

    def container(self, objects: dict[str, Json], name: str = "jit") -> Container:
        secrets = {"jit-tls": self.secrets / "daemon", "jit-cache": self.secrets / "cache"}
        return from_deployment(objects[f"Deployment/{name}"], secrets)
