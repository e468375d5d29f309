"""`svc`: gives each pod a name, and a list of the others' names."""

import re
from collections.abc import Iterator

from shared.api.resources import CONFIG_MAP, SERVICE, Json, Resource
from shared.api.volcano.job import JOB_NAME_LABEL, NAMESPACE_LABEL, Job
from shared.api.volcano.task import Task
from shared.errors import Problem
from workers.controllers.volcano_job.owned_resources import OwnedResource, volume_name
from workers.controllers.volcano_job.plugins.base import Plugin, addresses, hostname, subdomain
from workers.controllers.volcano_job.pod_edits import add_volume, append, containers

NETWORK_POLICY = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")


class Svc(Plugin):
    publish_not_ready_addresses: bool = False
    disable_network_policy: bool = False
    inject_hosts_env: bool = True

    def check(self, job: Job) -> None:
        if not re.fullmatch(r"[a-z][-a-z0-9]*", job.metadata.name):
            raise Problem("the job's name must start with a letter and have no dot, as a Service's")
        check_hostnames(job)

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        pod["spec"]["hostname"] = hostname(job, task, index)
        pod["spec"]["subdomain"] = subdomain(job, task)
        hosts = f"{job.metadata.name}-svc"
        volume = {"name": volume_name(hosts), "configMap": {"name": hosts}}
        add_volume(pod, volume, {"mountPath": "/etc/volcano"}, init=True)
        if self.inject_hosts_env:
            variables = [
                {"name": key, "valueFrom": {"configMapKeyRef": {"name": hosts, "key": key}}}
                for each in job.spec.tasks
                for key in _variables(each)
            ]
            for container in containers(pod, init=True):
                append(container, "env", *variables)

    def owned_resources(self, job: Job) -> Iterator[OwnedResource]:
        name, selector = job.metadata.name, pod_selector(job)
        service: Json = {"clusterIP": "None", "selector": selector}
        if self.publish_not_ready_addresses:
            service["publishNotReadyAddresses"] = True
        yield OwnedResource(SERVICE, name, {"spec": service})
        yield OwnedResource(CONFIG_MAP, f"{name}-svc", updated={"data": _host_files(job)})
        if not self.disable_network_policy:
            own_pods = {"podSelector": {"matchLabels": selector}}
            policy = own_pods | {"policyTypes": ["Ingress"], "ingress": [{"from": [own_pods]}]}
            yield OwnedResource(NETWORK_POLICY, name, {"spec": policy})


def pod_selector(job: Job) -> dict[str, str]:
    return {JOB_NAME_LABEL: job.metadata.name, NAMESPACE_LABEL: job.metadata.namespace}


def check_hostnames(job: Job) -> None:
    """They go into other pods' host files, ssh config and commands, where they must stay text."""
    for task in job.spec.tasks:
        for field in ("hostname", "subdomain"):
            if not re.fullmatch(r"[-a-z0-9]{0,63}", str(task.template.spec.get(field) or "")):
                raise Problem(f"the {field} of task {task.name} is not a DNS label")


def _variables(task: Task) -> tuple[str, str]:
    prefix = f"VC_{task.name.replace('-', '_').upper()}"
    return f"{prefix}_HOSTS", f"{prefix}_NUM"


def _host_files(job: Job) -> dict[str, str]:
    files = {}
    for task in job.spec.tasks:
        hosts, (list_key, count_key) = addresses(job, task).values(), _variables(task)
        files[f"{task.name.replace('-', '_')}.host"] = "\n".join(hosts)
        files[list_key], files[count_key] = ",".join(hosts), str(task.replicas)
    return files
