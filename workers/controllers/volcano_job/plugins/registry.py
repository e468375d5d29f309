"""Finds a job's plugins."""

from shared.api.volcano.job import Job
from shared.errors import Problem
from workers.controllers.volcano_job.plugins.base import Plugin
from workers.controllers.volcano_job.plugins.env import Env
from workers.controllers.volcano_job.plugins.mpi import Mpi
from workers.controllers.volcano_job.plugins.pytorch import HcclRank, PyTorch
from workers.controllers.volcano_job.plugins.ray import Ray
from workers.controllers.volcano_job.plugins.ssh import Ssh
from workers.controllers.volcano_job.plugins.svc import Svc
from workers.controllers.volcano_job.plugins.tensorflow import TensorFlow

# In the order that they act in: hcclrank reads the rank that pytorch sets, and the init container
# that pytorch adds needs nothing of svc's or ssh's.
PLUGINS: dict[str, type[Plugin]] = {
    "env": Env,
    "svc": Svc,
    "ssh": Ssh,
    "pytorch": PyTorch,
    "tensorflow": TensorFlow,
    "mpi": Mpi,
    "ray": Ray,
    "hcclrank": HcclRank,
}


def plugins_of(job: Job) -> tuple[dict[str, Plugin], list[str]]:
    """Returns the plugins, named or implied, and their warnings. Raises Problem for a bad one."""
    named = job.spec.plugins
    if unknown := named.keys() - PLUGINS.keys():
        raise Problem(f"there is no plugin {min(unknown)[:63]!r}")
    wanted = set(named).union(*(PLUGINS[name].implies for name in named))
    plugins, warnings = {}, []
    for name in filter(wanted.__contains__, PLUGINS):
        try:
            plugins[name] = PLUGINS[name].from_arguments(named.get(name, ()))
            if warning := plugins[name].check(job):
                warnings.append(f"plugin {name}: {warning}")
        except Problem as problem:
            raise Problem(f"plugin {name}: {problem}") from None
    return plugins, warnings
