"""Reading Kueue's Configuration file, and what the settings make of it."""

import json

import pytest

from shared.admission.config import AdmissionSettings
from shared.api.batch import BATCH_JOB
from shared.api.managed import REQUIRE_QUEUE_LABEL, gets_the_default_queue, is_managed
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.settings import describe_unserved, settings
from workers.controllers.admission.settings import admission_settings


def file_with(fields, version="v1beta2"):
    return f"apiVersion: config.kueue.x-k8s.io/{version}\nkind: Configuration\n{fields}\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(content, **variables):
        path = tmp_path / "kueue.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        for name, value in (variables | {"KUEUE_CONFIG": path}).items():
            monkeypatch.setenv(f"BATCHYARD_{name}", str(value))
        return settings.__wrapped__()

    return read


def test_without_a_file_or_with_an_empty_one_the_defaults_stay(read):
    assert admission_settings(settings.__wrapped__()) == AdmissionSettings()
    assert admission_settings(read(file_with("resources:"))) == AdmissionSettings()


def test_our_variables_win_even_at_their_defaults(read):
    content = file_with(
        "fairSharing: {preemptionStrategies: [LessThanInitialShare]}\n"
        "waitForPodsReady:\n"
        "  {timeout: 1m30s, requeuingStrategy: {backoffBaseSeconds: 5, backoffLimitCount: 2}}"
    )

    def values(given):
        names = "fair_sharing pods_ready_timeout_seconds requeue_backoff_seconds requeue_limit"
        return [getattr(given, name) for name in names.split()]

    assert values(read(content)) == [True, 90, 5, 2]
    given = read(content, FAIR_SHARING="false", PODS_READY_TIMEOUT_SECONDS=1800)
    assert values(given) == [False, 1800, 5, 2]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("", {"pods_ready_timeout_seconds": 0}),
        (
            "fairSharing: {enable: false}\nwaitForPodsReady: {timeout: 9m, blockAdmission: true}",
            {"pods_ready_timeout_seconds": 0},
        ),
        (
            "fairSharing: {enable: true}\nwaitForPodsReady: {enable: true}",
            {"fair_sharing": True, "pods_ready_timeout_seconds": 300}
            | {"recovery_timeout_seconds": 0, "block_admission": True},
        ),
    ],
)
def test_v1beta1_has_switches_and_other_defaults(read, fields, expected):
    assert admission_settings(read(file_with(fields, "v1beta1"))) == AdmissionSettings(**expected)


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"---\n# Ours.\n{text}---\n".encode("utf-16"),
        lambda text: json.dumps(
            {"kind": "ConfigMap", "data": {"controller_manager_config.yaml": text}}
        ),
    ],
)
def test_an_ordinary_file_reads_like_a_clean_one(read, spell):
    assert (
        read(spell(file_with("waitForPodsReady: {timeout: 2m}"))).pods_ready_timeout_seconds == 120
    )


def test_what_is_not_served_is_named(read):
    fields = (
        "health: {healthProbeBindAddress: ':8081'}\n"
        "integrations: {frameworks: [pod, ray.io/rayservice], externalFrameworks: [A.v1.b]}\n"
        "resources: {transformations: [{input: a, novel: 1}]}"
    )
    assert describe_unserved(read(file_with(fields))).endswith(
        "kueue.yaml: batchyard does not serve health, integrations.externalFrameworks,"
        " resources.transformations[0].novel, integrations.frameworks[ray.io/rayservice]"
    )
    assert describe_unserved(read(file_with("integrations: {frameworks: [batch/job]}"))) == ""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected one document"),
        (
            "kind: Configuration\napiVersion: v1",
            "expected apiVersion config.kueue.x-k8s.io/v1beta2",
        ),
        (file_with("a: 1\na: 2"), "4: the key 'a' is already on line 3"),
        (file_with("waitForPodReady: {}"), "did you mean waitForPodsReady?"),
        (file_with("waitForPodsReady: {timeout: 300}"), "waitForPodsReady.timeout is not valid"),
        (file_with("waitForPodsReady: yes"), "waitForPodsReady is not valid: it must be a mapping"),
        (file_with("fairSharing: {enable: false}"), "fairSharing.enable is a field of v1beta1"),
        (file_with("fairSharing: {enabled: true}", "v1beta1"), "did you mean enable?"),
        (file_with("fairSharing: {preemptionStrategies: []}"), "fairSharing.preemptionStrategies"),
        (file_with("admissionFairSharing: {resourceWeights: {cpu: -1}}"), "resourceWeights.cpu"),
        (file_with("resources: {excludeResourcePrefixes: ['']}"), "excludeResourcePrefixes[0]"),
        (file_with("resources: {transformations: [{input: a}, {input: a}]}"), "more than one"),
        (
            file_with("resources: {transformations: [{input: a, outputs: {b: 5GB}}]}"),
            "resources.transformations[0].outputs.b is not valid: '5GB' is not a quantity",
        ),
        (
            file_with("managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: In}]}"),
            "managedJobsNamespaceSelector is not valid: In and NotIn need values",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_field(read, tmp_path, content, message):
    with pytest.raises(Problem) as raised:
        read(content)
    assert str(raised.value).startswith(f"{tmp_path}/kueue.yaml:")
    assert message in str(raised.value)


def test_which_kinds_and_namespaces_are_managed(read):
    def kinds(test, fields, name="team", **labels):
        config, labels = (
            read(file_with(fields)).kueue,
            {"kubernetes.io/metadata.name": name} | labels,
        )
        return [each for each in (JOB, BATCH_JOB, RAY_JOB, POD) if test(config, each, labels)]

    only_jobs, manage = (
        "integrations: {frameworks: [batch/job]}",
        "manageJobsWithoutQueueName: true",
    )
    required, everything = {REQUIRE_QUEUE_LABEL: "true"}, [JOB, BATCH_JOB, RAY_JOB, POD]
    assert kinds(is_managed, "") == everything
    assert kinds(is_managed, "", "kube-system") == kinds(is_managed, "namespace: own", "own") == []
    assert kinds(is_managed, only_jobs) == [JOB, BATCH_JOB]
    assert kinds(is_managed, "integrations: {frameworks: [deployment]}") == [JOB, POD]
    assert kinds(is_managed, only_jobs, "kube-system", **required) == everything

    assert kinds(gets_the_default_queue, "") == []
    assert kinds(gets_the_default_queue, only_jobs, **required) == everything
    assert kinds(gets_the_default_queue, manage) == [JOB, BATCH_JOB, RAY_JOB]
    assert kinds(gets_the_default_queue, f"{manage}\nintegrations: {{frameworks: [pod]}}") == [
        JOB,
        POD,
    ]
