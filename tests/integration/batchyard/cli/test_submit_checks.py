"""What `submit` refuses before or after sending, and how it keeps its credential."""

import json

import pytest
import yaml

from batchyard.client.manifests.open_fields import OPEN_FIELDS
from batchyard.client.manifests.reading import read_manifests
from batchyard.client.manifests.unknown_fields import Schemas, _unknown
from shared.api.resources import CONFIG_MAP, Resource
from shared.api.volcano.job import JOB
from tests.support import jobs
from tests.support.cli import Cli
from tests.support.examples import EXAMPLES
from tests.support.waiting import eventually

# Each line that ends in a comment is refused, and the comment is the end of the field's path.
MISSPELT = """\
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  volumes:
    - mountPath: /data
      volumeClaim:
        storageClass: fast  # spec.volumes[0].volumeClaim.storageClass
  tasks:
    - name: worker
      replicas: 1
      template:
        metadata:
          lables: {a: b}  # spec.tasks[0].template.metadata.lables
        spec:
          containers:
            - <<:
                imagePolicy: Never  # containers[0].imagePolicy
              name: main
              resorces:  # spec.tasks[0].template.spec.containers[0].resorces
                limits: {nvidia.com/gpu: 1}
              resources:
                limits: {any.example.com/name: 1}
                nvidia.com/gpu: 1  # resources.nvidia.com/gpu
---
apiVersion: ray.io/v1
kind: RayCronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    submitterPodTemplate:
      spec: {restartpolicy: Never}  # submitterPodTemplate.spec.restartpolicy
    rayClusterSpec:
      headGroupSpec:
        headService:
          spec: {typ: NodePort}  # headService.spec.typ
      autoscalerOptions:
        env: [{name: A, val: b}]  # autoscalerOptions.env[0].val
      networkPolicy:
        head: {ingressRules: [{form: []}]}  # head.ingressRules[0].form
---
apiVersion: v1
kind: List
items:
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: Workload
    metadata: {name: w}
    spec:
      podSets:
        - template: {specs: {}}  # podSets[0].template.specs
  - apiVersion: batch/v1
    kind: Job
    metadata: {generateName: plain-}
    spec:
      template:
        spec:
          containers: [{name: main, resorces: {}}]  # containers[0].resorces
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: applied
  label: {a: b}  # metadata.label
spec:
  template:
    spec:
      containers:
        - name: main
          resorces: {}  # containers[0].resorces
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: q}
spec:
  clusterqueue: c  # spec.clusterqueue
"""


def config_map(name, size=1):
    data = {"k": "x" * size}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_each_unknown_field_is_refused_with_its_line(cli, ns):
    lines = enumerate(MISSPELT.splitlines(), 1)
    expected = [(number, line.partition("# ")[2]) for number, line in lines if "# " in line]

    run = cli("submit", "-", stdin=f"{MISSPELT}---\n{json.dumps(config_map('fine'))}")

    assert (run.code, run.out) == (1, "configmap/fine created\n")
    for error, (number, path) in zip(run.err.splitlines()[1:], expected, strict=True):
        assert error.startswith(f'error: stdin:{number}: unknown field "')
        assert f'{path}"' in error
    assert 'resorces": did you mean resources?' in run.err
    assert ns.get(JOB, "train") is None


def test_no_field_of_an_example_is_unknown(kube):
    schemas = Schemas(kube)
    for manifest in read_manifests([str(path) for path in EXAMPLES.rglob("*.yaml")]):
        resource = Resource(manifest.obj["apiVersion"], manifest.obj["kind"], "")
        assert schemas.unknown_in_open_fields(resource, manifest.obj) == [], manifest.place


@pytest.mark.parametrize("name", OPEN_FIELDS)
def test_the_cluster_has_the_schema_of_each_open_field(kube, name):
    [found] = _unknown({"zzz": 1}, OPEN_FIELDS[name], name, Schemas(kube)._resolve)
    assert found.message == f'unknown field "{name}.zzz"'


def test_an_object_that_is_too_large_does_not_stop_the_others(cli, ns):
    large_job = jobs.job(namespace=None)
    large_job["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["args"] = ["x" * (5 << 19)]

    run = cli("submit", "-", stdin=[config_map("large", 8 << 20), large_job, config_map("small")])

    _, large, too_large_to_store = run.err.splitlines()
    assert (run.code, run.out) == (1, "configmap/small created\n")
    assert large.startswith("error: stdin:1: the object is too large")
    assert too_large_to_store.startswith("error: stdin:2: the object is too large")
    assert ns.get(CONFIG_MAP, "small")


def test_wait_renews_a_credential_that_is_refused(plane, ns, tmp_path):
    config = yaml.safe_load(plane.kubeconfig.read_text())
    version = "client.authentication.k8s.io/v1beta1"
    # The good token expires at once, so that every request is first tried with the revoked one.
    good = config["users"][0]["user"] | {"expirationTimestamp": "2000-01-01T00:00:00Z"}
    for name, status in {"next": good, "last": {"token": "revoked"}}.items():
        (tmp_path / name).write_text(json.dumps({"apiVersion": version, "status": status}))
    script = "cat next; mv next swap; mv last next; mv swap last"
    plugin = {"apiVersion": version, "command": "sh", "args": ["-c", script]}
    config["users"][0]["user"] = {"exec": plugin}
    (tmp_path / "config").write_text(yaml.safe_dump(config))

    with Cli(tmp_path, "-n", ns.name, KUBECONFIG=tmp_path / "config") as cli:
        run = cli.start("submit", "--wait", "-", stdin=[jobs.job(namespace=None)])
        job = eventually(lambda: ns.get(JOB, "train"))
        ns.kube.patch(JOB, job, {"status": {"state": {"phase": "Completed"}}}, "status")

        assert (run.finish().code, run.err.splitlines()[1:]) == (0, [])
