"""Sessions spread over the addresses of one name, and reach a replica that is added later."""

import re

from tests.clients.support import wait_until
from tests.deploy.support import GRPC_PORT, SecretsTest, require_own_network
from tests.fleet.support import Replica

NAME = "tierup.jit.svc"


class Balancing(SecretsTest):
    def setUp(self) -> None:
        require_own_network()
        super().setUp()
        # It plays the headless Service. Only tests/deploy/check's own mount namespace sees it.
        self.hosts = self.sandbox.write("hosts", "")
        self.output_of("mount", "--bind", self.hosts, "/etc/hosts")
        self.addCleanup(self.output_of, "umount", "/etc/hosts")

    def add_replica(self, address: str) -> Replica:
        _, _, *tls = self.tls_flags(GRPC_PORT, self.identity("daemon"))
        replica = self.start(address, f"--listen={address}:{GRPC_PORT}", *tls,
                             "--max-connection-age=5")
        with self.hosts.open("a") as hosts:
            hosts.write(f"{address} {NAME}\n")
        return replica

    def sessions(self, replica: Replica) -> int:
        return int(re.findall(r"(\d+) in all", self.tool(replica, "status").stdout)[0])

    def run_until_used(self, *replicas: Replica) -> None:
        def is_each_used() -> bool:
            self.hit_rate(self.client(GRPC_PORT) | {"TIERUP_SERVER": f"{NAME}:{GRPC_PORT}"})
            return all(self.sessions(replica) >= 3 for replica in replicas)

        wait_until(is_each_used, "sessions at each replica")

    def test_one_relay_uses_every_replica(self) -> None:
        self.run_until_used(self.add_replica("127.0.0.2"), self.add_replica("127.0.0.3"))
        self.run_until_used(self.add_replica("127.0.0.4"))
