"""A real Prometheus, which scrapes a real daemon, has an answer to each query of the dashboard."""

import json
import math
import urllib.parse

from tests.clients.support import wait_until
from tests.deploy.containers import from_compose
from tests.deploy.support import (
    GRPC_PORT, METRICS_PORT, VALKEY_PORT, DeployTest, dashboard_queries, fetch)
from tests.fleet.support import free_port


class Dashboard(DeployTest):
    def test_every_query_gives_numbers(self) -> None:
        project = self.compose_project()
        self.launch(from_compose(project, "valkey"), VALKEY_PORT)
        daemon = self.launch(from_compose(project, "tierupd"), METRICS_PORT, "valkey")
        port = free_port()
        settings = self.sandbox.write("prometheus.yaml", json.dumps({"scrape_configs": [{
            "job_name": "jit", "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{daemon.ports[METRICS_PORT]}"]}]}]}))
        self.serve(["prometheus", f"--config.file={settings}",
                    f"--web.listen-address=127.0.0.1:{port}"], port, {})
        log = self.sandbox.folder / f"{port}.log"
        wait_until(lambda: "ready to receive" in log.read_text(), "Prometheus")

        def ask(query: str) -> list[float]:
            query = query.replace("$job", "jit").replace("$__rate_interval", "5m")
            reply = fetch(f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(query)}")
            return [float(each["value"][1]) for each in json.loads(reply)["data"]["result"]]

        # A rate needs two samples that differ.
        for divisor in (7, 9):
            program = f"local s = 0 for i = 1, 999 do s = s + i % {divisor} end"
            client = self.client(daemon.ports[GRPC_PORT])
            self.assertEqual([self.hit_rate(client, program) for _ in range(2)], [0, 1])
            served = daemon.get("/metrics").partition("\ntierup_requests_total ")[2].split()[0]
            wait_until(lambda: ask("tierup_requests_total") == [float(served)], "a scrape")

        for query in dashboard_queries():
            with self.subTest(query):
                values = ask(query)
                self.assertTrue(values and all(map(math.isfinite, values)), values)
