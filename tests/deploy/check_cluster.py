"""A real API server takes the chart, and its controllers find the pods. No node runs them."""

import json
import secrets

from tests.clients.support import wait_until
from tests.deploy.containers import Json
from tests.deploy.support import CHART, DeployTest, require_own_network

ETCD_PORT, API_PORT, CONTROLLER_PORT = 2379, 6443, 10257
DAEMONS = "--selector=app.kubernetes.io/component=daemon"


class Cluster(DeployTest):
    def setUp(self) -> None:
        require_own_network()
        super().setUp()
        certificate, key, authority = self.identity("daemon")
        token = secrets.token_hex()
        tokens = self.sandbox.write("tokens", f"{token},admin,admin,system:masters\n")
        serving = ["--bind-address=127.0.0.1", f"--tls-cert-file={certificate}",
                   f"--tls-private-key-file={key}"]
        self.serve(["etcd"], ETCD_PORT, {})
        self.serve([
            "kube-apiserver", *serving, f"--etcd-servers=http://127.0.0.1:{ETCD_PORT}",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            f"--token-auth-file={tokens}", "--authorization-mode=RBAC",
            "--service-account-issuer=test", f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}", "--service-cluster-ip-range=10.0.0.0/24",
        ], API_PORT, {})
        self.kubectl("config", "set-cluster", "test", f"--server=https://127.0.0.1:{API_PORT}",
                     f"--certificate-authority={authority}")
        self.kubectl("config", "set-credentials", "admin", f"--token={token}")
        self.kubectl("config", "set-context", "test", "--cluster=test", "--user=admin",
                     "--namespace=jit")
        self.kubectl("config", "use-context", "test")
        wait_until(lambda: self.sandbox.run(["kubectl", "get", "--raw=/readyz"]).status == 0,
                   "the API server")
        # That controller would find that the node has no kubelet.
        self.serve(["kube-controller-manager", *serving, "--leader-elect=false",
                    "--controllers=*,-node-lifecycle-controller",
                    f"--kubeconfig={self.sandbox.environment['KUBECONFIG']}"], CONTROLLER_PORT, {})

    def kubectl(self, *arguments: str) -> str:
        return self.output_of("kubectl", *arguments)

    def get(self, *arguments: str) -> Json:
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def create(self, kind: str, name: str, **fields: Json) -> None:
        self.output_of("kubectl", "create", "--filename=-", stdin=json.dumps(
            {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}))

    def install(self, *settings: str) -> None:
        self.output_of("helm", "upgrade", "--install", "tierup", CHART, "--namespace=jit",
                       "--set=image.repository=registry.example.com/tierup",
                       *(f"--set={each}" for each in settings))

    def pods(self, selector: Json) -> list[str]:
        """The components that a label selector finds."""
        labels = ",".join(f"{name}={value}" for name, value in selector["matchLabels"].items())
        return [pod["metadata"]["labels"]["app.kubernetes.io/component"]
                for pod in self.get("pods", f"--selector={labels}")["items"]]

    def ready_addresses(self) -> list[str]:
        slices = self.get("endpointslices", "--selector=kubernetes.io/service-name=tierup")["items"]
        return sorted(endpoint["addresses"][0] for each in slices
                      for endpoint in each["endpoints"] or [] if endpoint["conditions"]["ready"])

    def test_install_upgrade_and_uninstall(self) -> None:
        self.kubectl("create", "namespace", "jit")
        self.kubectl("label", "namespace", "jit", "pod-security.kubernetes.io/enforce=restricted")
        for name, folder in (("tierup-tls", "daemon"), ("tierup-cache", "cache")):
            self.kubectl("create", "secret", "generic", name,
                         f"--from-file={self.secrets / folder}")
        self.install()
        # The second daemon is the autoscaler's doing.
        wait_until(lambda: len(self.get("pods")["items"]) == 3, "two daemons and Valkey")

        daemon, valkey = (self.get("networkpolicy", name)["spec"]
                          for name in ("tierup", "tierup-valkey"))
        for selector in (daemon, valkey["ingress"][0]["from"][0]):
            self.assertEqual(self.pods(selector["podSelector"]), ["daemon", "daemon"])
        for selector in (valkey, daemon["egress"][1]["to"][0]):
            self.assertEqual(self.pods(selector["podSelector"]), ["valkey"])

        # What a scheduler and a kubelet would do. A Service lists no pod that is not on a node.
        self.create("Node", "node")
        addresses = ["192.0.2.1", "192.0.2.2"]
        names = [pod["metadata"]["name"] for pod in self.get("pods", DAEMONS)["items"]]
        for name, address in zip(names, addresses, strict=True):
            self.create("Binding", name, target={"kind": "Node", "name": "node"})
            status = {"phase": "Running", "podIP": address, "podIPs": [{"ip": address}],
                      "conditions": [{"type": "Ready", "status": "True"}]}
            self.kubectl("patch", "pod", name, "--subresource=status",
                         f"--patch={json.dumps({'status': status})}")
        wait_until(lambda: self.ready_addresses() == addresses, "the Service to list the daemons")
        self.assertEqual(self.get("service", "tierup")["spec"]["clusterIP"], "None")
        wait_until(lambda: self.get("pdb", "tierup")["status"]["disruptionsAllowed"] == 1,
                   "the budget to allow one eviction")

        self.install("autoscaling.enabled=false", "replicas=3", "sharedCache.url=redis://cache",
                     "networkPolicy.cache[0].ipBlock.cidr=192.0.2.0/24")
        [deployment] = self.get("deployments")["items"]
        self.assertEqual(deployment["spec"]["replicas"], 3)
        self.install("sharedCache.enabled=false", "networkPolicy.enabled=false")
        self.output_of("helm", "uninstall", "tierup", "--namespace=jit")
        # Only a kubelet removes a pod that is on a node.
        wait_until(lambda: all("deletionTimestamp" in pod["metadata"]
                               for pod in self.get("pods")["items"]), "the pods to be deleted")
