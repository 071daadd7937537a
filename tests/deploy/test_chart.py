"""The chart renders, and its flags, probes and dashboard fit this daemon."""

import json
import re

from tests.deploy.support import (
    CHART, GRPC_PORT, METRICS_PORT, TEMPLATE, VALKEY_PORT, ChartTest, dashboard_queries)


class Chart(ChartTest):
    def test_lint(self) -> None:
        self.output_of("helm", "lint", "--strict", CHART, "--set=image.repository=tierup",
                       "--set=monitoring.podMonitor=true,monitoring.alerts=true")

    def test_app_version_is_the_daemons(self) -> None:
        version = self.output_of("tierupd", "--version").split()[1]
        self.assertIn(f'image: "tierup:{version}"', self.output_of(*TEMPLATE))

    def test_replicas_share_code_through_valkey(self) -> None:
        objects = self.render()
        self.assertEqual(objects["Service/jit-valkey"]["spec"]["ports"][0]["port"], VALKEY_PORT)
        valkey = self.container(objects, "jit-valkey")
        self.assertEqual([file.name for file in valkey.files.values()], ["password"])
        self.assert_replicas_share_code(self.container(objects), valkey, "jit-valkey")

    def test_flags_and_probes_reach_the_daemon(self) -> None:
        objects = self.render(
            "sharedCache.enabled=false", "daemon.workers=3", "daemon.flags.region-mode=hottrace",
            "daemon.flags.max-clients=1000000", "daemon.flags.peel-loops=false")
        place = self.launch(self.container(objects), METRICS_PORT)
        status = self.sandbox.run(["tierup", "status"], environment=place.environment).stdout
        self.assertRegex(status, r"(?s)hottrace.*at most 3")
        [container] = objects["Deployment/jit"]["spec"]["template"]["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        for probe in (container[kind]["httpGet"] for kind in ("startupProbe", "readinessProbe")):
            self.assertEqual(place.get(probe["path"], ports[probe["port"]]), "ok\n")
        [service] = objects["Service/jit"]["spec"]["ports"]
        self.hit_rate(self.client(place.ports[ports[service["targetPort"]]]))

    def test_dashboard_names_only_what_the_daemon_serves(self) -> None:
        objects = self.render()
        self.launch(self.container(objects, "jit-valkey"), VALKEY_PORT)
        place = self.launch(self.container(objects), METRICS_PORT, "jit-valkey")
        self.hit_rate(self.client(place.ports[GRPC_PORT]))
        metrics, queries = place.get("/metrics"), " ".join(dashboard_queries())
        served = set(re.findall(r"^tierup_\w+", metrics, re.MULTILINE))
        self.assertEqual(set(re.findall(r"tierup_\w+", queries)) - served, set())
        for stages in re.findall(r'stage.~"(.*?)"', queries):
            self.assertRegex(metrics, f'stage="{stages}"')
        self.assertEqual(json.loads(objects["ConfigMap/jit-dashboard"]["data"]["tierup.json"]),
                         json.loads((CHART / "dashboards" / "tierup.json").read_text()))

    def test_no_peers_admit_nobody(self) -> None:
        objects = self.render("networkPolicy.clients=null", "networkPolicy.scrapers=null")
        policy = objects["NetworkPolicy/jit"]["spec"]
        self.assertEqual((policy["policyTypes"], policy.get("ingress")),
                         (["Ingress", "Egress"], None))

    def test_mistakes_are_errors_in_words(self) -> None:
        for setting, words in (
            ("image.repository=", "set image.repository"),
            ("daemon.wokers=3", "wokers"),
            ("sharedCache.url=redis://cache", "set networkPolicy.cache"),
            ("sharedCache.url=redis://:word@cache,networkPolicy.enabled=false", "no password"),
        ):
            result = self.sandbox.run([*TEMPLATE, f"--set={setting}"])
            self.assertEqual(result.status, 1)
            self.assertIn(words, result.stderr)
