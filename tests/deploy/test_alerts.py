"""A real Prometheus raises each alert of the chart for a daemon with that fault, and no other."""

import json
import os
import signal
from pathlib import Path

from tests.clients.support import EAGER, wait_until
from tests.deploy.support import ChartTest
from tests.fleet.gate import Gate
from tests.fleet.support import PRETENCE, VALKEY, Replica, free_port, loop
from tests.fleet.test_operation import worker_of
from tools.languages import LUA


class Alerts(ChartTest):
    def test_each_fault_raises_its_alert(self) -> None:
        rules = self.render("monitoring.alerts=true")["PrometheusRule/jit-alerts"]["spec"]
        self.start_redis(self.valkey_port, program=VALKEY)
        slow, dead = Gate(self.valkey_port), Gate(0)
        self.addCleanup(slow.close)
        self.addCleanup(dead.close)
        slow.delay = 1
        past = self.sandbox.write("past", "")
        ports = {name: free_port() for name in ("well", "soon", "old", "torn", "picky")}
        replicas: dict[str, Replica] = {}

        def start(alert: str, *flags: str, **variables: str) -> Replica:
            replicas[alert] = self.start(alert, "--workers=1", *flags, **variables)
            return replicas[alert]

        def tls(name: str, days: int = 20) -> list[str]:
            return self.tls_flags(ports[name], self.certify(name, days=days))

        def cache(port: int) -> list[str]:
            return self.sharing(f"redis://127.0.0.1:{port}")

        def attempt(variables: dict[str, str]) -> None:
            self.sandbox.run([LUA.client, "-e", loop(1)], environment=EAGER | variables)

        start("none", *tls("well"), *cache(self.valkey_port))
        start("TierupReplicaDown")
        start("TierupCertificateExpiresSoon", *tls("soon", 2))
        start("TierupCertificateExpired", *tls("old", -1),
              LD_PRELOAD=str(PRETENCE), PRETEND_PAST=str(past))
        start("TierupCertificateFilesUnusable", *tls("torn"))
        start("TierupClientCertificatesRefused", *tls("picky"))
        start("TierupSharedCacheDown", *cache(dead.port))
        start("TierupSharedCacheSlow", *cache(slow.port), "--cache-timeout=9")
        start("TierupCacheFileUnusable").cache_file.parent.chmod(0o770)
        full = start("TierupTenantTurnedAway", "--max-queue=0")
        stalled = start("TierupTenantStalled", "--compile-timeout=1000")
        attempt(full.variables)
        self.hit_rate(self.tls_client(ports["well"], self.certify("red")))
        prometheus = self.start_prometheus(
            {name: replica.metrics_address for name, replica in replicas.items()},
            self.sandbox.write("rules.json", json.dumps(rules)))
        wait_until(lambda: len(prometheus.ask("tierup_clients")) == len(replicas), "all scrapes")

        replicas["TierupReplicaDown"].process.send_signal(signal.SIGSTOP)
        past.unlink()
        Path(self.sandbox.folder, "torn.key").write_text("")
        attempt(self.tls_client(ports["picky"], self.certify("stranger", authority="other")))
        attempt(full.variables)
        os.kill(worker_of(stalled), signal.SIGSTOP)
        self.spawn(["-e", loop(1)], EAGER | stalled.variables)

        def raised() -> set[tuple[str, str]]:
            """Also those that wait out their `for`."""
            return {(each["metric"]["job"], each["metric"]["alertname"])
                    for each in prometheus.ask("ALERTS")}

        wanted = {(rule["alert"], rule["alert"]) for rule in rules["groups"][0]["rules"]}
        wait_until(lambda: raised() >= wanted, f"all of {wanted}")
        # A busy machine can make any daemon miss a scrape.
        self.assertEqual({each for each in raised() - wanted if each[1] != "TierupReplicaDown"},
                         set())
