"""A real Prometheus, which scrapes a real daemon, has an answer to each query of the dashboard."""

import math

from tests.clients.support import wait_until
from tests.deploy.containers import from_compose
from tests.deploy.support import (
    GRPC_PORT, METRICS_PORT, VALKEY_PORT, DeployTest, dashboard_queries)


class Dashboard(DeployTest):
    def test_every_query_gives_numbers(self) -> None:
        project = self.compose_project()
        self.launch(from_compose(project, "valkey"), VALKEY_PORT)
        daemon = self.launch(from_compose(project, "tierupd"), METRICS_PORT, "valkey")
        prometheus = self.start_prometheus({"jit": f"127.0.0.1:{daemon.ports[METRICS_PORT]}"})

        def ask(query: str) -> list[float]:
            query = query.replace("$job", "jit").replace("$__rate_interval", "5m")
            return [float(each["value"][1]) for each in prometheus.ask(query)]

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
