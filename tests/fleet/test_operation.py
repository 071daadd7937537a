"""Metrics, health, logs, settings, limits and draining."""

import json
import os
import signal
import subprocess
import urllib.request

from tests.clients.support import EAGER, WAITING, wait_until
from tests.fleet.support import FleetTest, Replica, free_port, has_ipv6
from tests.lua.support import HOT_LOOP
from tools.languages import PYTHON
from tools.sandbox import BIN

PROBE = r"""
import grpc, sys
channel = grpc.insecure_channel(sys.argv[1])
print(channel.unary_unary("/grpc.health.v1.Health/Check")(b"\n\x14tierup.wire.Compiler"))
reflect = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
print(*reflect(iter([b":\0", b'"\x14tierup.wire.Compiler'])))
"""


def workers_of(replica: Replica) -> list[int]:
    command = ["pgrep", "--parent", str(replica.process.pid), "--exact", "tierup-worker"]
    return [int(pid) for pid in subprocess.run(command, capture_output=True).stdout.split()]


def worker_of(replica: Replica) -> int:
    """Waits for its name: to stop it before its `exec` would stop the thread that starts it."""
    return int(wait_until(lambda: workers_of(replica), "a worker")[0])


class Operation(FleetTest):
    def record(self, replica: Replica) -> str:
        recording = str(self.sandbox.folder / "recording")
        self.hit_rate({"TIERUP_SERVER": replica.address, "TIERUP_RECORD": recording})
        return recording

    def test_metrics(self) -> None:
        address = f"127.0.0.1:{free_port()}"
        replica = self.start("a", "--metrics", address)
        self.assertEqual((self.hit_rate(replica), self.hit_rate(replica)), (0, 1))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.assertEqual(opener.open(f"http://{address}/healthz").read(), b"ok\n")
        lines = opener.open(f"http://{address}/metrics").read().decode().splitlines()
        values = dict(line.split() for line in lines if not line.startswith("#"))
        compiles = values["tierup_compiles_total"]
        self.assertEqual(int(values["tierup_requests_total"]), 2 * int(compiles))
        self.assertEqual(values["tierup_cache_hits_total"], compiles)
        self.assertEqual(values['tierup_stage_seconds_count{stage="llvm"}'], compiles)
        self.assertIn("the port is in use", self.refusal("--metrics", address))

    def test_metrics_on_ipv6(self) -> None:
        if not has_ipv6():
            self.skipTest("loopback has no IPv6 address")
        self.assertEqual(self.start("a", "--metrics=[::1]:0").get("/healthz"), "ok\n")
        for address in ("::1:9090", "127.0.0.1", "127.0.0.1:99999"):
            self.assertIn("must be IP:PORT", self.refusal("--metrics", address))

    def test_health_and_reflection(self) -> None:
        if not PYTHON.is_built:
            self.skipTest("grpcio comes with the Python client")
        answers = self.sandbox.run([PYTHON.stock, "-c", PROBE, self.start("a").address]).stdout
        self.assertRegex(answers, r"^b'\\x08\\x01'\n.*tierup\.wire\.Compiler.*VmDescription")

    def test_json_log(self) -> None:
        replica = self.start("a", "--log-format=json", "--log-level=debug")
        self.sandbox.write('"a\\\nb', HOT_LOOP)
        self.hit_rate(replica, r"""dofile('"a\\\nb')""")
        events = [json.loads(line) for line in replica.log.splitlines()]
        self.assertEqual({tuple(event) for event in events}, {("time", "level", "message")})
        self.assertTrue(any('\\"a' in event["message"] for event in events))

    def test_flags_beat_the_file_and_the_file_beats_the_environment(self) -> None:
        file = self.sandbox.write(
            "tierupd.toml", '\ufeffworkers = 3\r\n# Note\r\nregion-mode = "hottrace"\r\n')
        self.sandbox.environment |= {"TIERUP_CACHE_SIZE": "7", "TIERUP_REGION_MODE": "hotblock"}
        status = self.tool(self.start("a", "--config", str(file), "--workers=5"), "status").stdout
        for words in ("at most 5", "hottrace", "of 7.0 MiB"):
            self.assertIn(words, status)
        file.write_text("wokers = 3\n")
        self.assertIn("wokers", self.refusal("--config", str(file)))

    def test_many_clients_lose_no_request(self) -> None:
        replica = self.start("a")
        recording = self.record(replica)
        self.tool(replica, "cache", "clear")
        load = self.tool(replica, "load", recording, "--clients=300", "--sessions=600")
        self.assertEqual(load.status, 0, load.stdout)
        self.assertRegex(load.stdout, r"(?s)sessions +600.*failed +0\nlost +0\n")

    def test_clients_past_the_limit_are_refused(self) -> None:
        replica = self.start("a", "--max-clients=2")
        load = self.tool(replica, "load", self.record(replica), "--clients=9", "--repeat=50")
        self.assertEqual(load.status, 1)
        self.assertIn("limit of 2 clients", load.stdout)
        self.assertRegex(replica.log, 'refused a session of "local".*limit of 2 clients')

    def test_full_queue_tells_clients_to_come_back(self) -> None:
        replica = self.start("a", "--max-queue=0")
        result = self.assert_like_stock(
            ["-e", "repeat until os.clock() > 0.2"], WAITING | {"TIERUP_SERVER": replica.address})
        self.assertIn("limit of 0 compiles", replica.log)
        self.assertEqual(result.stats["compile_failures"], 0)
        self.assertGreater(result.stats["requests"], 1)

    def test_crash_is_remembered_and_saved_for_replay(self) -> None:
        recording = self.record(self.start("other"))
        worker = self.sandbox.write(
            "worker.sh", "#!/bin/sh\nulimit -c 0\nhead -c 1 <&3\nkill -SEGV $$\n")
        worker.chmod(0o700)
        replica = self.start("a", f"--worker-program={worker}", "--workers=1")
        self.assertRegex(self.tool(replica, "load", recording, "--repeat=2").stdout, r"failed +2\n")
        self.assertIn("in an earlier request", replica.log)
        [task] = (replica.folder / "blobs" / "failures").iterdir()
        self.assertEqual(task.stat().st_mode & 0o777, 0o600)
        self.assertIn("ret", self.tool(replica, "compile", str(task), "--emit=llvm").stdout)

    def test_sigterm_lets_a_compile_finish(self) -> None:
        replica = self.start("a", "--workers=1", "--drain-timeout=100")
        worker = worker_of(replica)
        os.kill(worker, signal.SIGSTOP)
        stats = self.sandbox.folder / "stats"
        program = "local s = 0 for i = 1, 99 do s = s + i end print(s)"
        variables = EAGER | {"TIERUP_SERVER": replica.address, "TIERUP_STATS": str(stats)}
        with subprocess.Popen([BIN / "tierup-lua", "-e", program], stdout=subprocess.PIPE,
                              env=self.sandbox.environment | variables) as client:
            wait_until(lambda: "1 waiting" in self.tool(replica, "status").stdout, "the request")
            replica.process.terminate()
            wait_until(lambda: "draining" in replica.log, "the drain")
            os.kill(worker, signal.SIGCONT)
            client.communicate()
        self.assertEqual(json.loads(stats.read_text())["regions_installed"], 1)
        self.assertEqual(replica.process.wait(50), 0)
