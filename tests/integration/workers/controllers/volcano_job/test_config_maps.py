"""A job adopts the ConfigMaps that were applied with it, under the chart's own rights."""

import pytest

from shared.api.resources import CONFIG_MAP
from shared.api.volcano.job import CONFIG_MAPS_ANNOTATION, JOB, JOB_NAME_LABEL
from tests.support.jobs import job


@pytest.mark.usefixtures("running")
def test_a_job_adopts_only_a_config_map_that_names_it_too(ns):
    for name, owner in (("own", "train"), ("foreign", "other"), ("unlisted", "train")):
        ns.create(CONFIG_MAP, {"metadata": {"name": name, "labels": {JOB_NAME_LABEL: owner}}})
    manifest = job(suspend=True)
    manifest["metadata"]["annotations"] = {CONFIG_MAPS_ANNOTATION: "missing, foreign,own"}

    created = ns.create(JOB, manifest)

    ns.wait_for_job(reason="Suspended")
    owners = {
        each["metadata"]["name"]: each["metadata"]["ownerReferences"][0]["uid"]
        for each in ns.kube.list(CONFIG_MAP, ns.name)
        if "ownerReferences" in each["metadata"]
    }
    assert owners == {"own": created["metadata"]["uid"]}
