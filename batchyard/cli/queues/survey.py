"""Reads the cluster's queues and Workloads into the forms that admission works with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from typing import Self

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import NAMESPACE, Json, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError, NotFound
from workers.controllers.admission.demand import Judgement, judge
from workers.controllers.admission.entries import Seen, enter, entry_of, is_finished, trim_workload
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.queues import NONSENSE, Objects, Policy, Queue, Setup
from workers.controllers.admission.records import Entry
from workers.controllers.admission.tables import Nothing
from workers.controllers.admission.watches import SETUP

SURVEYED = (*(watch.resource for watch in SETUP.values()), WORKLOAD)
_NEEDED = {CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR, WORKLOAD}


def list_if_allowed(
    kube: Kube, resource: Resource, namespace: str | None = None
) -> list[Json] | None:
    try:
        return kube.list(resource, namespace)
    except NotFound:
        raise Problem(
            f"the cluster does not serve {resource.name}: run `batchyard install`"
        ) from None
    except ApiError as error:
        if error.code != 403:
            raise
        return None


@dataclass(frozen=True)
class Survey:
    setup: Setup
    ledger: Ledger
    workloads: Mapping[str, Seen]
    """By uid."""
    judgements: Mapping[str, Judgement]
    """By line."""

    @classmethod
    def take(cls, kube: Kube) -> Self | None:
        """None if the person may not read all that it takes."""
        answers = ((resource, list_if_allowed(kube, resource)) for resource in SURVEYED)
        listed = {resource: found for resource, found in answers if found is not None}
        return cls.of(kube, listed) if listed.keys() >= _NEEDED else None

    @classmethod
    def of(cls, kube: Kube, listed: Mapping[Resource, Sequence[Json]]) -> Self:
        """A namespace that is not among the listed objects is looked up, if its labels matter."""
        objects = {name: listed.get(watch.resource, ()) for name, watch in SETUP.items()}
        namespaces = {each["metadata"]["name"]: each for each in listed.get(NAMESPACE, ())}
        setup = Setup(Objects(**objects), Policy())
        ledger = Ledger(Nothing())
        workloads = []
        for trimmed in filterfalse(is_finished, map(trim_workload, listed[WORKLOAD])):
            with suppress(*NONSENSE):  # Admission ignores it too, and says so there.
                workloads.append(Seen.read(trimmed))
                enter(ledger, *entry_of(workloads[-1]))
        for queue in setup.queues.values():
            queue.node.charge(ledger.tally(queue.name).reserved)

        @cache
        def labels(name: str) -> Mapping[str, str]:
            found = namespaces.get(name) or kube.get(NAMESPACE, None, name)
            return found["metadata"].get("labels", {}) if found else {}

        judgements = {
            name: judge(setup, local_queue, line.shape, labels)
            for local_queue in ledger.local_tallies.all()
            for name, line in ledger.lines(local_queue).all().items()
        }
        return cls(setup, ledger, {seen.uid: seen for seen in workloads}, judgements)

    def waiting_in(self, queue: Queue) -> Iterator[tuple[Entry, Judgement]]:
        for local_queue in self.ledger.local_tallies.all():
            if self.setup.queue_behind(local_queue) is queue:
                for line in self.ledger.lines(local_queue).all():
                    yield from ((each, self.judgements[line]) for each in self.ledger.in_line(line))


def require_survey(kube: Kube) -> Survey:
    if (survey := Survey.take(kube)) is None:
        raise Problem(
            "you may not list the queues, flavors and Workloads of the whole cluster: ask for"
            f" that right, or try `kubectl get {CLUSTER_QUEUE.plural},localqueues`"
        )
    return survey
