"""The Compose file is valid, and its commands work with this daemon and a real Valkey."""

from tests.deploy.containers import from_compose
from tests.deploy.support import DeployTest


class Compose(DeployTest):
    def test_daemons_share_code_through_valkey(self) -> None:
        project = self.compose_project()
        self.assert_replicas_share_code(
            from_compose(project, "tierupd"), from_compose(project, "valkey"), "valkey")

    def test_only_the_daemon_is_published_and_only_on_loopback(self) -> None:
        published = [(name, port.get("host_ip"), port["target"])
                     for name, service in self.compose_project()["services"].items()
                     for port in service.get("ports", [])]
        self.assertEqual(
            published, [("tierupd", "127.0.0.1", 7070), ("tierupd", "127.0.0.1", 9090)])
