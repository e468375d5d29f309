import re
from pathlib import Path

import pytest

from shared.api.unserved_metadata import (
    KUEUE_PREFIXES,
    VOLCANO_PREFIXES,
    unserved_in_templates,
    unserved_on_job,
)

MANUAL = (Path(__file__).parents[4] / "docs/compatibility.md").read_text()


def named(own=None, template=None, is_batch_job=False):
    tasks = [{"template": {"metadata": template, "spec": {}}}] * 2
    job = {"metadata": own or {}, "spec": {"tasks": tasks}}
    prefixes = KUEUE_PREFIXES + VOLCANO_PREFIXES
    on_job = unserved_on_job(job, prefixes, is_batch_job=is_batch_job)
    return on_job + unserved_in_templates(job, prefixes)


def rows_of_the_manual():
    """For each key of a job or a pod template: where it goes, and whether it is named."""
    for upstream, prefix in (("Volcano", "volcano.sh/"), ("Kueue", "kueue.x-k8s.io/")):
        section = MANUAL.split(f"\n### {upstream}'s\n")[1].split("\n#")[0]
        row = r"\n\| (`.*?) \| (Job|Template) (label|annotation)s? \| \[?(\w+)"
        for keys, place, kind, fate in re.findall(row, section):
            for key in re.findall(r"`(.*?)`", keys):
                yield key if "/" in key else prefix + key, place, kind, fate == "Named"


def test_the_manual_says_truly_which_keys_are_named():
    rows = list(rows_of_the_manual())
    for key, place, kind, is_named in rows:
        metadata = {f"{kind}s": {key: "x"}}
        found = named(metadata, None, True) if place == "Job" else named(None, metadata)
        assert bool(found) == is_named, key
    assert len(rows) > 40


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("annotation", "kueue.x-k8s.io/queue-name"),
        ("label", "kueue.x-k8s.io/priorty-class"),
        ("annotation", "kueue.x-k8s.io/podset-required-topology"),
        ("annotation", "kueue.x-k8s.io/job-min-parallelism"),
    ],
)
def test_a_key_that_is_misspelt_or_in_the_wrong_place_is_named(kind, key):
    assert named({f"{kind}s": {key: "x", "example.com/other": "x"}}) == [f"the {kind} {key}"]


@pytest.mark.parametrize("metadata", ["text", {"labels": [1]}, {"annotations": None}])
def test_malformed_metadata_is_left_for_the_api_server_to_refuse(metadata):
    assert named(template=metadata) == []


def test_a_key_in_several_templates_is_named_once():
    assert named(template={"labels": {"kueue.x-k8s.io/priority-class": "main"}}) == [
        "the label kueue.x-k8s.io/priority-class in a template"
    ]


def test_a_template_with_the_queue_label_may_have_the_keys_of_a_pod_group():
    group = {"kueue.x-k8s.io/pod-group-name": "ring"}

    assert named(template={"labels": group})
    assert not named(template={"labels": group | {"kueue.x-k8s.io/queue-name": "main"}})
