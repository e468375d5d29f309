"""No field that a person can set is dropped without a word.

Each is either listed in the manual as one that batchyard does not act on, or changed by a scenario
in tests/simulation/fields, whose tests show that the controllers then behave differently.
"""

import re
from pathlib import Path
from typing import get_args

import pytest

from batchyard.install.apply import refuse_old_kubernetes
from shared.api.catalog import DEFINITIONS
from shared.api.model import Model
from shared.api.volcano import job
from shared.errors import Problem
from tests.simulation.fields.catalog import SCENARIOS
from tests.simulation.fields.scenario import definition_of

MANUAL = (Path(__file__).parents[2] / "docs/compatibility.md").read_text()


def upstream_of(definition):
    group = definition.resource.group
    return "Volcano" if "volcano" in group else "Kueue" if "kueue" in group else "KubeRay"


def listed(upstream, manual):
    """Each kind and path in the upstream's table of fields. A row for all kinds names none."""
    section = manual.split(f"\n## {upstream}\n")[1].split("\n## ")[0]
    for row in section.split("\n| Field |")[1].split("\n\n")[0].splitlines()[2:]:
        kind, paths = re.match(r"\| (?:(\w+): )?(.*?) \|", row).groups()
        for path in re.findall("`(.+?)`", paths.replace("[]", "")):
            yield kind, path


def is_listed_as(kind, path, definition, field):
    """The manual may leave out the start of a path, and a path covers the fields inside it."""
    return kind in (None, definition.resource.kind) and f".{path}." in f"{field}."


def changed_by_scenarios(definition):
    return {
        "." + path.replace("[]", "").removesuffix(".anyField")
        for scenario in SCENARIOS.values()
        if definition_of(scenario.subject) is definition
        for path in scenario.changes
    }


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return [annotation]
    return [model for argument in get_args(annotation) for model in models_in(argument)]


def fields_of(model, copied=(), parent=""):
    """The path of each innermost field. What is in `copied` counts as one field."""
    for name, field in model.model_fields.items():
        if not parent and name in ("metadata", "status"):
            continue
        path, models = f"{parent}.{field.alias}", models_in(field.annotation)
        if not models or path in copied:
            yield path
        else:
            yield from (each for inner in models for each in fields_of(inner, copied, path))


def forgotten(definition, model, manual=MANUAL):
    rows = list(listed(upstream_of(definition), manual))
    changed = changed_by_scenarios(definition)
    return [
        field
        for field in fields_of(model, changed)
        if not any(f"{path}.".startswith(f"{field}.") for path in changed)
        and not any(is_listed_as(*row, definition, field) for row in rows)
    ]


@pytest.mark.parametrize("definition", DEFINITIONS, ids=lambda each: each.resource.name)
def test_every_spec_field_is_shown_to_have_an_effect_or_is_listed(definition):
    assert forgotten(definition, definition.model) == [], (
        "change each in a scenario in tests/simulation/fields, or list it in docs/compatibility.md"
    )


@pytest.mark.parametrize("upstream", ["Volcano", "Kueue", "KubeRay"])
def test_every_listed_field_exists(upstream):
    definitions = [each for each in DEFINITIONS if upstream_of(each) == upstream]
    fields = [(each, field) for each in definitions for field in fields_of(each.model)]

    rows = listed(upstream, MANUAL)

    assert [row for row in rows if not any(is_listed_as(*row, *each) for each in fields)] == []


def test_the_check_finds_a_new_field_and_one_that_is_struck_from_the_manual():
    class NewSpec(job.JobSpec):
        warp_factor: int = 0

    class NewJob(job.Job):
        spec: NewSpec

    manual = MANUAL.replace("`runningEstimate`", "")

    found = forgotten(job.DEFINITION, NewJob, manual)

    assert found == [".spec.runningEstimate", ".spec.warpFactor"]


def test_install_refuses_the_kubernetes_that_would_reject_its_crds():
    refuse_old_kubernetes("v1.33.0-eks-1234")
    with pytest.raises(Problem, match=r"needs Kubernetes 1\.33 or later, and this is v1\.32\.9"):
        refuse_old_kubernetes("v1.32.9-gke.100")
