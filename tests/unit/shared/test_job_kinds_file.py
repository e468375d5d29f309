import re
from pathlib import Path

import pytest
import yaml

from batchyard.install.doctor.job_kinds import misfit
from batchyard.install.rbac import rules_in
from shared.api.described.kinds import built_in, described_kinds
from shared.api.scope import Scope
from shared.errors import Problem
from shared.job_kinds_file import read_job_kinds
from shared.settings import settings
from tests.support.described import RENDER, RENDER_DESCRIPTION, crd_of


@pytest.fixture
def read(tmp_path):
    def read(*documents):
        (path := tmp_path / "kinds.yaml").write_text(yaml.safe_dump_all(documents))
        return read_job_kinds(path)

    return read


def test_the_manuals_example_is_a_description(read):
    manual = (Path(__file__).parents[3] / "docs" / "job-kinds.md").read_text()
    values = yaml.safe_load(re.search(r"```yaml\n(jobKinds:.*?)```", manual, re.DOTALL)[1])

    assert [each.resource for each in read(values["jobKinds"])] == [RENDER]


def test_a_built_in_description_can_be_replaced(read):
    job_set = next(each for each in built_in() if each.kind == "JobSet")
    scope = Scope(job_kinds=read(job_set.to_json() | {"apiVersion": "jobset.x-k8s.io/v1"}))

    versions = [each.api_version for each in described_kinds(scope) if each.kind == "JobSet"]
    assert versions == ["jobset.x-k8s.io/v1"]


def test_rights_and_the_caches_scope_follow_from_a_description(read):
    scope = Scope(job_kinds=read(RENDER_DESCRIPTION))
    other = Scope(job_kinds=read(RENDER_DESCRIPTION | {"suspend": "spec.stop"}))

    rules = {(r.process, r.verbs) for r in rules_in(scope) if r.resource == RENDER.name}
    assert rules == {("worker", "get patch"), ("worker", "delete"), ("watch", "list watch")}
    assert len({str(scope), str(other), ""}) == 3


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"suspend": None}, "suspend is missing"),
        ({"suspend": None, "suspended": "spec.x"}, "suspended is not a field of a description"),
        ({"suspend": ".spec.x"}, "suspend is not valid: write a path such as spec.suspend"),
        ({"suspend": "spec.x') || true || ('"}, "suspend is not valid"),
        ({"suspend": "spec.farm.pod.stop"}, "suspend cannot lie in spec.farm.pod"),
        ({"apiVersion": "v1"}, "apiVersion is not valid: write it as GROUP/VERSION"),
        ({"podSets": []}, "podSets is not valid"),
        ({"podSets": [{}]}, "podSets[0] is not valid: give either podTemplate or jobTemplate"),
        ({"podSets": [{"podTemplate": "a[0]"}]}, "podSets[0].podTemplate is not valid"),
        ({"failed": "Failed"}, "failed must be a mapping"),
        ({"failed": {}}, "failed is not valid: give either condition or field"),
        ({"jobNameLabel": None}, "give either jobNameLabel or jobUidLabel"),
        ({"creates": ["Job"]}, "creates names 'Job'"),
        ({"apiVersion": "batch/v1", "plural": "jobs"}, "code of its own for jobs.batch"),
        ({"apiVersion": "ray.io/v1", "plural": "rayjobs"}, "code of its own for rayjobs.ray.io"),
    ],
)
def test_a_bad_description_is_refused_with_its_file_and_field(read, change, error):
    given = {k: v for k, v in (RENDER_DESCRIPTION | change).items() if v is not None}

    with pytest.raises(Problem, match=rf"kinds\.yaml:1: .*{re.escape(error)}"):
        read(given)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, ""),
        ({"suspend": "spec.control.pause"}, "its CRD has no field spec.control.pause"),
        ({"podSets": [{"path": "spec.farm.*", "podTemplate": "pod"}]}, ""),
        ({"podSets": [{"podTemplate": "pod"}]}, "its CRD has no field spec.pod"),
    ],
)
def test_doctor_finds_a_path_that_the_crd_lacks(read, change, fault):
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    spec = {
        "properties": {"control": {"properties": {"paused": {"type": "boolean"}}}, "farm": anything}
    }
    crd = crd_of(RENDER)
    schema = {"openAPIV3Schema": {"properties": {"spec": spec, "status": anything}}}
    crd["spec"]["versions"][0]["schema"] = schema

    assert misfit(read(RENDER_DESCRIPTION | change)[0], crd) == fault


def test_an_empty_file_is_not_taken_for_no_kinds(read):
    with pytest.raises(Problem, match=r"kinds\.yaml is empty"):
        read()


def test_a_kind_is_described_once(read):
    with pytest.raises(Problem, match=r"kinds\.yaml:1, item 2: .* is described twice"):
        read([RENDER_DESCRIPTION, RENDER_DESCRIPTION])


def test_a_bad_file_stops_a_process_at_its_start(monkeypatch, tmp_path):
    monkeypatch.setenv("BATCHYARD_JOB_KINDS", str(tmp_path / "absent.yaml"))

    with pytest.raises(Problem, match=r"cannot read .*absent\.yaml"):
        settings.__wrapped__()
