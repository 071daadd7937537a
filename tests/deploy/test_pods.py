"""The chart's pods in a network with only IPv6, and an application's with a read-only root."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
from pathlib import Path

from tests.clients.support import EAGER, wait_until
from tests.deploy.containers import DEPLOY
from tests.deploy.support import GRPC_PORT, METRICS_PORT, VALKEY_PORT, ChartTest, Place
from tests.fleet.support import fetch, free_port, has_ipv6, loop
from tools.languages import LUA

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1


class Pods(ChartTest):
    def enter_network_with_only_ipv6(self) -> None:
        """It has only loopback, so the pods keep their ports and listen as the chart says."""
        libc = ctypes.CDLL(None)
        outer = os.open("/proc/self/ns/net", os.O_RDONLY)
        self.addCleanup(os.close, outer)
        if libc.unshare(CLONE_NEWNET) != 0:
            self.skipTest("this user may not make a network")
        self.addCleanup(libc.setns, outer, CLONE_NEWNET)
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
            fcntl.ioctl(handle, SIOCSIFADDR, struct.pack("16sH22x", b"lo", socket.AF_INET))
            with self.assertRaises(OSError):
                handle.connect(("127.0.0.1", 1))
        if not has_ipv6():
            self.skipTest("this kernel has no IPv6")

    def test_chart_with_only_ipv6(self) -> None:
        self.make_secrets("daemon", "::1")
        objects = self.render()
        self.enter_network_with_only_ipv6()
        place = Place(self.sandbox.folder / "pod", {}, ["jit-valkey"], has_own_network=True)
        self.run_in(place, self.container(objects, "jit-valkey"), VALKEY_PORT, "::1")
        self.run_in(place, self.container(objects), METRICS_PORT, "::1")
        self.assertEqual(fetch(f"http://[::1]:{METRICS_PORT}/healthz"), "ok\n")
        self.hit_rate(self.client(0) | {"TIERUP_SERVER": f"[::1]:{GRPC_PORT}"})
        password = (self.secrets / "cache" / "password").read_text().strip()
        wait_until(lambda: "tierup:" in self.sandbox.run(
            ["valkey-cli", "-h", "::1", "-a", password, "keys", "*"]).stdout, "the code in Valkey")

    def test_application_with_a_read_only_root(self) -> None:
        if self.sandbox.run(["unshare", "--mount", "--pid", "--fork", "true"]).status != 0:
            self.skipTest("this user may not make namespaces")
        [pod] = self.objects_in((DEPLOY / "application.yaml").read_text()).values()
        [peer] = self.render()["NetworkPolicy/jit"]["spec"]["ingress"][0]["from"]
        self.assertEqual(pod["metadata"]["labels"], peer["podSelector"]["matchLabels"])
        port = free_port()
        replica = self.start("a", *self.tls_flags(port, self.identity("daemon")))

        [container] = pod["spec"]["containers"]
        place = Place(self.sandbox.folder / "pod", {GRPC_PORT: port}, [])
        tls, scratch = (Path(place.translate(each["mountPath"] + "/"))
                        for each in container["volumeMounts"])
        shutil.copytree(self.secrets / "clients" / "shop", tls)
        scratch.mkdir()
        variables = {each["name"]: place.translate(each["value"]).replace(
            "tierup.jit.svc", "127.0.0.1") for each in container["env"]}
        # It is process 1, and all mounts of its own namespace are read-only, but for the volume.
        script = """findmnt -rno TARGET | while read -r at; do
              mount -o remount,bind,ro "$at" 2>/dev/null || true
            done
            mount -t tmpfs -o size=16m,mode=1777 volume "$TMPDIR"
            if touch written 2>/dev/null; then exit 9; fi
            exec "$@" """
        result = self.sandbox.run(
            ["unshare", "--mount", "--propagation=private", "--pid", "--fork", "--mount-proc",
             "sh", "-ec", script, "-", LUA.client, "-e", loop(1)],
            environment=EAGER | variables | {
                "TMPDIR": str(scratch), "XDG_RUNTIME_DIR": "", "TIERUP_STATS": ""})
        self.assertEqual((result.status, result.stderr), (0, ""))
        self.assertEqual(replica.metrics()['tierup_tenant_requests_total{tenant="CN=shop"}'], 1)
