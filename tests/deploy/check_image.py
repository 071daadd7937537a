"""The image `tierup`, run by buildah with the Compose file's settings, compiles for a client."""

import json
import os
import shutil
import signal
from pathlib import Path

from tests.clients.support import EAGER
from tests.deploy.containers import from_compose
from tests.deploy.support import (
    GRPC_PORT, METRICS_PORT, VALKEY_PORT, DeployTest, fetch, require_own_network)
from tools.sandbox import ROOT, Process

USER = 10001


class Image(DeployTest):
    def setUp(self) -> None:
        require_own_network()
        super().setUp()
        self.valkey_port = VALKEY_PORT
        self.project = self.compose_project()
        self.daemon = from_compose(self.project, "tierupd")

    def buildah(self, *arguments: str) -> str:
        return self.output_of("buildah", *arguments).strip()

    def start_container(self) -> tuple[Process, list[str]]:
        """Also gives the start of a command that runs in it."""
        name = self.buildah("from", "--pull-never", "localhost/tierup")
        self.addCleanup(self.buildah, "rm", name)
        # Where Docker would let the containers find each other.
        hosts = self.sandbox.write("hosts", "127.0.0.1 valkey\n")
        files = self.daemon.files | {"/etc/hosts": hosts}
        temporary = self.sandbox.folder / name
        temporary.mkdir()
        shutil.chown(temporary, USER)
        run = ["buildah", "run", "--isolation=chroot", "--cap-drop=ALL", "--no-hosts",
               f"--volume={temporary}:/tmp",
               *(f"--volume={file}:{inside}:ro" for inside, file in files.items()), name, "--"]
        return self.serve([*run, *self.daemon.command], METRICS_PORT, {}), run

    def stop_container(self, container: Process) -> None:
        daemon = Path(f"/proc/{container.pid}")
        while (daemon / "comm").read_text() != "tierupd\n":
            [child] = " ".join(each.read_text() for each in daemon.glob("task/*/children")).split()
            daemon = Path("/proc", child)
        self.assertEqual(daemon.stat().st_uid, USER)
        os.kill(int(daemon.name), signal.SIGTERM)
        self.assertEqual(container.wait(60), 0)

    def run_nbody(self) -> dict[str, int]:
        result = self.assert_like_stock(
            [ROOT / "examples" / "nbody.lua"], EAGER | self.client(GRPC_PORT))
        self.assert_ran_natively(result)
        return result.stats

    def test_compiles_over_mutual_tls_and_shares_through_valkey(self) -> None:
        self.launch(from_compose(self.project, "valkey"), VALKEY_PORT)
        config = json.loads(self.buildah("inspect", "--type=image", "tierup"))["Docker"]["config"]
        kind, *health_check = config["Healthcheck"]["Test"]
        self.assertEqual(kind, "CMD")

        container, run = self.start_container()
        self.output_of(*run, *health_check)
        cold = self.run_nbody()
        self.assertEqual(cold["cache_hits"], 0)
        self.wait_for_shared_code(fetch(f"http://127.0.0.1:{METRICS_PORT}/metrics"))
        self.stop_container(container)
        self.assertIn("No daemon", self.sandbox.run([*run, *health_check]).stdout)

        container, _ = self.start_container()
        warm = self.run_nbody()
        self.assertEqual(warm["cache_hits"], cold["regions_installed"])
        self.stop_container(container)
