"""No field that a person can set is dropped without a word.

A field counts as used when the code that serves its upstream reads an attribute or a key of its
name. That cannot tell two fields of one name apart, so it is a floor and no proof.
"""

import ast
import re
from functools import cache
from pathlib import Path
from typing import get_args

import pytest

from batchyard.install.apply import refuse_old_kubernetes
from shared.api.catalog import DEFINITIONS
from shared.api.model import Model
from shared.api.volcano.job import Job, JobSpec
from shared.errors import Problem

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/compatibility.md").read_text()
_CONTROLLERS = "workers/controllers"
_SCHEDULES = (f"{_CONTROLLERS}/cron", "shared/cron")
CODE = {
    "Volcano": (
        "shared/api/volcano",
        f"{_CONTROLLERS}/volcano_job",
        f"{_CONTROLLERS}/volcano_queue",
        *_SCHEDULES,
    ),
    "Kueue": ("shared/api/kueue", f"{_CONTROLLERS}/admission", "workers/jobframework"),
    "KubeRay": (
        "shared/api/ray",
        f"{_CONTROLLERS}/ray_cluster",
        f"{_CONTROLLERS}/ray_job",
        *_SCHEDULES,
    ),
}


def upstream_of(definition):
    group = definition.resource.group
    return "Volcano" if "volcano" in group else "Kueue" if "kueue" in group else "KubeRay"


@cache
def names_read(upstream):
    names = set()
    for folder in CODE[upstream]:
        assert (ROOT / folder).is_dir(), folder
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                match node:
                    case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=name)):
                        names.add(name)
                    case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(name), *_]):
                        names.add(name)
                    case ast.Call(func=ast.Name("pick"), args=[_, *keys]):
                        names.update(key.value for key in keys if isinstance(key, ast.Constant))
    return names


def names_listed(upstream, manual):
    """Those in the first column of the upstream's table of fields."""
    section = manual.split(f"\n## {upstream}\n")[1].split("\n## ")[0]
    rows = section.split("\n| Field |")[1].split("\n\n")[0].splitlines()[2:]
    return {name for row in rows for name in re.findall(r"(\w+)`", row.split("|")[1])}


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return [annotation]
    return [model for argument in get_args(annotation) for model in models_in(argument)]


def fields_of(model, listed=(), path=""):
    """Each field's path and spellings, except for those that are listed and what is inside them."""
    for name, field in model.model_fields.items():
        if field.alias in listed or (not path and name in ("metadata", "status")):
            continue
        yield f"{path}.{field.alias}", {name, field.alias}
        for inner in models_in(field.annotation):
            yield from fields_of(inner, listed, f"{path}.{field.alias}")


def forgotten(model, upstream, manual=MANUAL):
    fields = fields_of(model, names_listed(upstream, manual))
    return [path for path, spellings in fields if spellings.isdisjoint(names_read(upstream))]


@pytest.mark.parametrize("definition", DEFINITIONS, ids=lambda each: each.resource.name)
def test_every_spec_field_is_used_or_listed(definition):
    assert forgotten(definition.model, upstream_of(definition)) == []


@pytest.mark.parametrize("upstream", CODE)
def test_every_listed_field_exists(upstream):
    models = [each.model for each in DEFINITIONS if upstream_of(each) == upstream]
    existing = {name for model in models for _, names in fields_of(model) for name in names}

    assert names_listed(upstream, MANUAL) - existing == set()


def test_the_check_finds_a_new_field_and_one_that_is_struck_from_the_manual():
    class NewSpec(JobSpec):
        warp_factor: int = 0

    class NewJob(Job):
        spec: NewSpec

    manual = MANUAL.replace("runningEstimate", "")

    assert forgotten(NewJob, "Volcano", manual) == [".spec.runningEstimate", ".spec.warpFactor"]


def test_install_refuses_the_kubernetes_that_would_reject_its_crds():
    refuse_old_kubernetes("v1.33.0-eks-1234")
    with pytest.raises(Problem, match=r"needs Kubernetes 1\.33 or later, and this is v1\.32\.9"):
        refuse_old_kubernetes("v1.32.9-gke.100")
