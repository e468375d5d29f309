"""The chart, installed by the real helm. The test plays the kubelet, and runs pods as processes."""

import base64
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import urllib3

from batchyard.install.policies import install_policies
from batchyard.local.node.environment import expand
from shared.api.resources import CRD, NAMESPACE, POD, ROLE_BINDING, SECRET, Resource
from shared.api.scope import Scope
from shared.api.volcano.job import JOB
from tests.support import chart
from tests.support.containers import Containers
from tests.support.jobs import job
from tests.support.kubelet import exited
from tests.support.namespace import Namespace
from tests.support.waiting import eventually

NAME = "trial-batchyard"
OURS = "app.kubernetes.io/instance=trial"
RBAC = "rbac.authorization.k8s.io"
CLUSTER_ROLE = Resource(f"{RBAC}/v1", "ClusterRole", "clusterroles", namespaced=False)
CLUSTER_BINDING = Resource(f"{RBAC}/v1", "ClusterRoleBinding", "clusterrolebindings", False)
BUDGET = Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")


class Release:
    def __init__(self, plane, folder):
        self.plane, self.kube, self._folder = plane, plane.kube, folder
        self.ns = Namespace(self.kube)
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = self.kube.get(NAMESPACE, None, self.ns.name)
        self.kube.patch(NAMESPACE, namespace, {"metadata": {"labels": labels}})

    def helm(self, *arguments):
        result = chart.helm(*arguments, "-n", self.ns.name, kubeconfig=self.plane.kubeconfig)
        assert result.returncode == 0, result.stderr

    def deploy(self, verb, values):
        earlier = self.ns.pods()
        with ThreadPoolExecutor() as pool, Containers(self.plane, self._folder) as containers:
            flags = ["--timeout=90s", *chart.flags_for({"flower.enabled": True} | values)]
            helm = pool.submit(self.helm, verb, "trial", chart.CHART, *flags)

            def new_hook():
                assert not helm.done(), helm.result()
                return [p for p in self.pods("install") if p["metadata"]["name"] not in earlier]

            (hook,) = eventually(new_hook)
            assert "is installed" in containers.run("install", *self.launch(hook))
            self.ns.set_pod_status(hook, exited(0))
            helm.result()

    def pods(self, component):
        return self.kube.list(POD, self.ns.name, labels=f"app.kubernetes.io/component={component}")

    def password(self, secret):
        return base64.b64decode(self.ns.get(SECRET, secret)["data"]["password"]).decode()

    def launch(self, pod):
        """The command and environment that a kubelet would give it, and its account's token."""
        (container,), environment = pod["spec"]["containers"], {}
        for variable in container.get("env", ()):
            if source := variable.get("valueFrom"):
                environment[variable["name"]] = self.password(source["secretKeyRef"]["name"])
            else:
                environment[variable["name"]] = expand(variable.get("value", ""), environment)
        if pod["spec"]["automountServiceAccountToken"]:
            account = pod["spec"]["serviceAccountName"]
            environment["KUBECONFIG"] = str(chart.kubeconfig_of(self.plane, self.ns.name, account))
        words = container["command"] + container.get("args", [])
        return [expand(word, environment) for word in words], environment


@pytest.fixture(scope="module")
def release(plane, tmp_path_factory):
    release = Release(plane, tmp_path_factory.mktemp("hook"))
    release.deploy("install", {})
    yield release
    release.helm("uninstall", "trial", "--ignore-not-found")


def test_its_pods_are_admitted_as_restricted_pass_their_probes_and_run_a_job(release, ns, tmp_path):
    components = ("redis", "watch", "worker-jobs", "worker-quota", "beat", "flower")
    eventually(partial(release.pods, "worker-ray"))
    pods = {name: eventually(partial(release.pods, name))[0] for name in components}

    with Containers(release.plane, tmp_path) as containers:
        for name, pod in pods.items():
            process = containers.start(name, *release.launch(pod), redis_host=f"{NAME}-redis")
            if name == "redis":
                process.wait_for("Ready to accept connections")

        def answers(name, probe):
            (container,) = pods[name]["spec"]["containers"]
            request = container[probe]["httpGet"]
            (port,) = (
                p["containerPort"] for p in container["ports"] if p["name"] == request["port"]
            )
            url = f"http://127.0.0.1:{containers.ports[name, port]}{request['path']}"
            try:
                status = urllib3.request("GET", url, retries=False).status
            except urllib3.exceptions.HTTPError:
                status = None
            assert status == 200, containers.processes[name].log
            return True

        for name in components[1:]:
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                eventually(partial(answers, name, probe))
        ns.create(JOB, job())
        ns.wait_for_job(pending=1)

        flower = f"http://127.0.0.1:{containers.ports['flower', 5555]}/tasks"
        login = urllib3.make_headers(basic_auth=f"admin:{release.password(f'{NAME}-flower')}")
        assert urllib3.request("GET", flower).status == 401
        assert urllib3.request("GET", flower, headers=login).status == 200


def test_each_disruption_budget_counts_two_pods(release):
    def counted():
        budgets = release.kube.list(BUDGET, release.ns.name)
        return [budget["status"]["expectedPods"] for budget in budgets] == [2] * 5

    eventually(counted)


ACCOUNTS = {
    "watch": {
        "list pods": True,
        "create pods": False,
        "get secrets": False,
        "patch jobs.batch.volcano.sh": False,
    },
    "worker": {
        "create pods": True,
        "create events": True,
        "patch admissionchecks.kueue.x-k8s.io": True,
        "list secrets": False,
        "create pods/exec": False,
        "create serviceaccounts/token": False,
        f"create clusterrolebindings.{RBAC}": False,
        "delete clusterqueues.kueue.x-k8s.io": False,
        "patch customresourcedefinitions.apiextensions.k8s.io": False,
    },
    "install": {"list jobs.batch.volcano.sh": False},  # Its roles went with the hook.
}
AUTHOR = {
    "create jobs.batch.volcano.sh": True,
    "create commands.bus.volcano.sh": True,
    "delete rayjobs.ray.io": True,
    "get pods/log": True,
    "list workloads.kueue.x-k8s.io": True,
    "patch workloads.kueue.x-k8s.io": False,
    "update jobs/status.batch.volcano.sh": False,
    "create localqueues.kueue.x-k8s.io": False,
}
VIEWER = {"list rayjobs.ray.io": True, "create rayjobs.ray.io": False}
PEOPLE = {
    f"{NAME}-author": AUTHOR | {"get secrets": False},
    "edit": AUTHOR,
    f"{NAME}-viewer": VIEWER,
    "view": VIEWER,
    f"{NAME}-queue-viewer": {
        "list clusterqueues.kueue.x-k8s.io": True,
        "patch clusterqueues.kueue.x-k8s.io": False,
        "list jobs.batch.volcano.sh": False,
    },
    f"{NAME}-admin": {
        "create clusterqueues.kueue.x-k8s.io": True,
        "patch workloads.kueue.x-k8s.io": True,
        "delete jobs.batch.volcano.sh": True,
        "get secrets": False,
    },
}


def assert_permissions(kube, user, namespace, expected):
    def hold():
        assert {ask: chart.may(kube, user, *ask.split(), namespace) for ask in expected} == expected
        return True

    eventually(hold)


@pytest.mark.parametrize("account", ACCOUNTS)
def test_what_a_process_may_do(release, account):
    user = f"system:serviceaccount:{release.ns.name}:{NAME}-{account}"

    assert_permissions(release.kube, user, "default", ACCOUNTS[account])


@pytest.mark.parametrize("role", PEOPLE)
def test_what_a_person_may_do(release, role):
    binding = {
        "metadata": {"name": role},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": role}],
    }
    release.ns.create(ROLE_BINDING, binding)

    assert_permissions(release.kube, role, release.ns.name, PEOPLE[role])


def test_an_upgrade_keeps_the_passwords_and_uninstalling_keeps_the_jobs(release, ns, request):
    kube, secrets = release.kube, (f"{NAME}-redis", f"{NAME}-flower")
    passwords = list(map(release.password, secrets))
    ns.create(JOB, job())
    request.addfinalizer(partial(install_policies, kube, Scope()))  # For all namespaces again.

    release.deploy("upgrade", {"namespaces": [ns.name]})

    eventually(lambda: "BATCHYARD_NAMESPACES" in str(release.pods("worker-jobs")))
    assert list(map(release.password, secrets)) == passwords
    assert passwords[0] != passwords[1]
    worker = f"system:serviceaccount:{release.ns.name}:{NAME}-worker"
    assert_permissions(kube, worker, ns.name, {"create pods": True})
    assert_permissions(kube, worker, "kube-system", {"create pods": False, "get secrets": False})

    release.helm("uninstall", "trial")

    for resource in (CLUSTER_ROLE, CLUSTER_BINDING, ROLE_BINDING, SECRET, POD):
        eventually(lambda resource=resource: not kube.list(resource, labels=OURS))
    assert kube.get(CRD, None, JOB.name)
    assert ns.get(JOB, "train")
