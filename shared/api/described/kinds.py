"""The described kinds: those that are built in, and an administrator's own."""

from functools import cache
from importlib.resources import files

import yaml

from shared.api.batch import BATCH_JOB
from shared.api.described.description import Description
from shared.api.resources import Resource
from shared.api.scope import Scope

_TRAINER = "trainer.kubeflow.org/v1alpha1"
TRAIN_JOB = Resource(_TRAINER, "TrainJob", "trainjobs")
TRAINING_RUNTIME = Resource(_TRAINER, "TrainingRuntime", "trainingruntimes")
CLUSTER_TRAINING_RUNTIME = Resource(
    _TRAINER, "ClusterTrainingRuntime", "clustertrainingruntimes", namespaced=False
)
HAVE_CODE = (BATCH_JOB.name, TRAIN_JOB.name)
"""Code completes these descriptions, so they cannot be replaced."""


@cache
def built_in() -> tuple[Description, ...]:
    text = files(__package__).joinpath("built_in.yaml").read_text()
    return tuple(map(Description.model_validate, yaml.load(text, yaml.CSafeLoader)))


def described_kinds(scope: Scope) -> list[Description]:
    """An administrator's description replaces a built-in one of the same resource."""
    return list({each.resource.name: each for each in (*built_in(), *scope.job_kinds)}.values())
