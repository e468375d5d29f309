"""The Helm chart, by way of the real helm."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from batchyard.install.apply import install
from batchyard.local.state import write_private
from shared.api.resources import NAMESPACE, SERVICE_ACCOUNT, Resource
from shared.kube.client import Kube
from tests.support.programs import program
from tests.support.waiting import eventually

CHART = Path(__file__).parents[2] / "deploy" / "chart"
RELEASE = "batchyard"
RELEASE_NAMESPACE = "batchyard-release"
"""Not batchyard-system, which the install hook must be able to create."""

_REVIEW = Resource("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", False)


def helm(*arguments, kubeconfig=os.devnull):
    command = [program("helm", "kubernetes-helm 4.*"), f"--kubeconfig={kubeconfig}", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def flags_for(values):
    """Values are named as in `image.tag`."""
    values = {"image.repository": "example.com/batchyard"} | values
    return [f"--set-json={name}={json.dumps(value)}" for name, value in values.items()]


def template(values, release=RELEASE):
    flags = flags_for({"redis.passwordSecret": "redis"} | values)
    return helm("template", release, CHART, f"--namespace={RELEASE_NAMESPACE}", *flags)


def render(values, release=RELEASE):
    result = template(values, release)
    assert result.returncode == 0, result.stderr
    return list(filter(None, yaml.load_all(result.stdout, yaml.CSafeLoader)))


def is_hook(obj):
    return "helm.sh/hook" in obj["metadata"].get("annotations", {})


def install_without_pods(plane):
    """Runs the install hook in this process. Returns a kubeconfig for each account, by process."""
    objects = render({})
    plane.kube.create(NAMESPACE, {"metadata": {"name": RELEASE_NAMESPACE}})
    grant(plane.kube, filter(is_hook, objects))
    installer = kubeconfig_of(plane, RELEASE_NAMESPACE, f"{RELEASE}-install")
    install(Kube.connect(str(installer)))
    grant(plane.kube, (obj for obj in objects if not is_hook(obj)))
    return {
        process: kubeconfig_of(plane, RELEASE_NAMESPACE, f"{RELEASE}-{process}")
        for process in ("install", "watch", "worker")
    }


def grant(kube, objects):
    """Creates the accounts, roles and bindings among these, and waits until they are in force."""
    roles = {}
    for obj in objects:
        kind, metadata = obj["kind"], obj["metadata"]
        if kind == "ServiceAccount" or "Role" in kind:
            resource = Resource(obj["apiVersion"], kind, f"{kind.lower()}s")
            kube.create(resource, obj)
        if "rules" in obj:
            roles[metadata["name"]] = obj["rules"]
        elif "roleRef" in obj:
            _wait_for_binding(kube, obj, roles[obj["roleRef"]["name"]][0])


def _wait_for_binding(kube, binding, rule):
    user = "system:serviceaccount:{namespace}:{name}".format(**binding["subjects"][0])
    resource = f"{rule['resources'][0]}.{rule['apiGroups'][0]}"
    where = binding["metadata"].get("namespace"), rule.get("resourceNames", [""])[0]
    eventually(lambda: may(kube, user, rule["verbs"][0], resource, *where))


def may(kube, user, verb, resource, namespace=None, name=""):
    """A resource is named as in `pods/log` or `workloads/status.kueue.x-k8s.io`."""
    resource, _, group = resource.partition(".")
    resource, _, subresource = resource.partition("/")
    request = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": request | {"namespace": namespace, "name": name}}
    return kube.create(_REVIEW, {"metadata": {}, "spec": spec})["status"]["allowed"]


def kubeconfig_of(plane, namespace, account):
    request = {"spec": {"expirationSeconds": 86400}}
    url = SERVICE_ACCOUNT.path(namespace, account) + "/token"
    token = plane.kube.transport.request("POST", url, request)["status"]["token"]
    kubeconfig = yaml.safe_load(plane.kubeconfig.read_text())
    kubeconfig["users"][0]["user"] = {"token": token}
    path = plane.state.run / f"{namespace}-{account}.kubeconfig"
    write_private(path, yaml.safe_dump(kubeconfig))
    return path
