"""Decides which pods a job's Workloads admit, and how they must change. It does no I/O."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from enum import Enum, auto

from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import EVICTED, FINISHED, MAX_POD_SETS, PODS_READY
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from workers.jobframework import elastic
from workers.jobframework.job_workload import JobWorkload, pods_of
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_sets import group_into_pod_sets, pod_sets, shape_digest, shape_of
from workers.jobframework.request import AdmittedPods, Ask, QuotaRequest

Workloads = Sequence[JobWorkload]


class Action(Enum):
    ADOPT = auto()
    """For one that Kueue made: record which pods it covers."""
    UPDATE_SPEC = auto()
    """While no quota is reserved: ask for the change's pods."""
    COVER_ADMITTED = auto()
    """After a partial admission: cover only the change's pods, which are those that fit."""
    SHRINK = auto()
    """While quota is reserved: cover only the change's pods."""
    UPDATE_STATUS = auto()
    """Bring PodsReady and the reclaimable pods up to date."""
    CLEAR_ADMISSION = auto()
    FINISH = auto()
    DELETE = auto()
    REMOVE_FINALIZER = auto()


@dataclass(frozen=True)
class Change:
    """One write to one Workload. Its watch event starts the turn that makes the next."""

    action: Action
    workload: JobWorkload
    pods: Set[PodId] = frozenset()
    optional: Set[PodId] = frozenset()
    """As in an `Ask`."""

    @property
    def frees(self) -> Set[PodId]:
        """The pods whose quota this gives back. A delete frees none, as our finalizer stays."""
        keeps = (Action.ADOPT, Action.COVER_ADMITTED, Action.UPDATE_STATUS, Action.DELETE)
        if self.action in keeps or not self.workload.reserved or self.workload.has(FINISHED):
            return frozenset()
        return self.workload.pods - self.pods


def admitted_pods(workloads: Workloads, request: QuotaRequest) -> AdmittedPods:
    valid = [w for w in _admitting(workloads, request) if not _is_undecided(w, request)]
    admitted = {ref: pods for each in valid for ref, pods in each.admitted_pods().items()}
    awaited = (w for w in workloads if not (request.wanted and w.pods.isdisjoint(request.wanted)))
    reasons = (each.why_not_admitted() for each in awaited if not each.is_admitted)
    waiting = next(filter(None, reasons), f"waiting to be admitted to queue {request.queue}")
    if not workloads and not _fits_a_workload(request, request.wanted):
        waiting = (
            f"its pods have more than {MAX_POD_SETS} different sets of requests and node"
            " constraints, which is more than a Workload holds: make some alike"
        )
    return AdmittedPods(admitted, waiting)


def has_admission_decided(workloads: Workloads, request: QuotaRequest) -> bool:
    """For a job whose pods began without quota: whether they are all admitted, or evicted."""
    if any(w.has(EVICTED) or w.deleting or not w.model.spec.active for w in workloads):
        return True
    return request.wanted <= pods_of(each for each in workloads if each.is_admitted)


def changes(workloads: Workloads, request: QuotaRequest) -> Iterator[Change]:
    if not workloads:
        return
    first, admitting = _first(workloads, request), _admitting(workloads, request)
    if request.completion or admitting:
        pending = _pending_workload(workloads, request)
        admitted = pods_of(each for each in admitting if not _is_undecided(each, request))
        for each in workloads:
            added = request.wanted - pods_of(workloads) if each is pending else frozenset()
            yield from _next_change(each, request, each.pods & request.wanted | added, admitted)
    elif others := [each for each in workloads if each is not first]:
        # The gang queues again as a whole, under its first Workload.
        for each in others:
            yield from _remove(each, request)
    else:
        yield from _next_change(first, request, request.wanted, frozenset())


def next_workload(workloads: Workloads, request: QuotaRequest) -> Ask | None:
    """What a new Workload should ask for, if the job needs one now."""
    if not (uncovered := request.wanted - pods_of(workloads)):
        return None
    if any(each.awaits_adoption or _is_undecided(each, request) for each in workloads):
        return None
    admitting = _admitting(workloads, request)
    if workloads and (not admitting or _pending_workload(workloads, request)):
        return None
    ask = _ask(request, uncovered, pods_of(admitting))
    return ask if _fits_a_workload(request, ask.pods) else None


def reclaimable(workload: JobWorkload) -> dict[str, int]:
    """By pod set, the pods that the Workload asked for and no longer covers."""
    covered = workload.pods_by_set
    counts = {s.name: s.count - len(covered.get(s.name, ())) for s in workload.model.spec.pod_sets}
    return {name: count for name, count in counts.items() if count > 0}


def _first(workloads: Workloads, request: QuotaRequest) -> JobWorkload:
    """The one that stands for the gang. When all its pods are done, the next takes its place."""
    return next((w for w in workloads if not w.pods.isdisjoint(request.wanted)), workloads[0])


def _admitting(workloads: Workloads, request: QuotaRequest) -> list[JobWorkload]:
    """Without the first, the others admit nothing, unless they make up an elastic job's gang."""
    valid = [each for each in workloads if _admits(each, request)]
    if not valid or (first := _first(workloads, request)).name in {each.name for each in valid}:
        return valid
    # Deactivating the first Workload is how an administrator stops the whole job.
    goes_on = request.gang and first.model.spec.active
    admitted = pods_of(each for each in valid if not _is_undecided(each, request))
    return valid if goes_on and not elastic.missing_from_gang(request, admitted) else []


def _is_undecided(workload: JobWorkload, request: QuotaRequest) -> bool:
    """It was admitted in part, and does not say yet which pods got in. No pod starts until it does,
    since an edit of the job could change the choice while the pods chosen before still run."""
    return request.grows and workload.is_admitted and workload.covers_more_than_admitted


def _ask(request: QuotaRequest, pods: Set[PodId], admitted: Set[PodId]) -> Ask:
    is_elastic = request.gang and not request.uncharged  # Pods that already run are all charged.
    return elastic.next_ask(request, pods, admitted) if is_elastic else Ask(pods)


def _next_change(
    workload: JobWorkload, request: QuotaRequest, wanted: Set[PodId], admitted: Set[PodId]
) -> Iterator[Change]:
    if request.completion and not workload.deleting:
        yield from _finish(workload, request)
    elif not wanted or _is_obsolete(workload, request):
        yield from _remove(workload, request)
    elif workload.awaits_adoption:
        yield Change(Action.ADOPT, workload)
    elif not workload.reserved:
        yield from _update_spec(workload, request, _ask(request, wanted, admitted))
    elif workload.has(EVICTED):
        if not _in_use(workload, request):
            yield Change(Action.CLEAR_ADMISSION, workload)
    elif _is_undecided(workload, request):
        yield Change(Action.COVER_ADMITTED, workload, elastic.fitting(request, workload, admitted))
    elif (needed := workload.pods & (wanted | request.held)) != workload.pods:
        yield Change(Action.SHRINK, workload, needed)
    elif _status_is_stale(workload, request):
        yield Change(Action.UPDATE_STATUS, workload)


def _update_spec(workload: JobWorkload, request: QuotaRequest, ask: Ask) -> Iterator[Change]:
    if not _fits_a_workload(request, ask.pods):
        yield from _remove(workload, request)
    elif not _asks_for(workload, request, ask):
        yield Change(Action.UPDATE_SPEC, workload, *ask)


def _asks_for(workload: JobWorkload, request: QuotaRequest, ask: Ask) -> bool:
    """Compares it with the Workload that the job would get now, so that no edit is missed."""

    def essence(pod_set: PodSet) -> object:
        counts = pod_set.count, pod_set.min_count
        return pod_set.name, counts, pod_set.topology_request, shape_of(pod_set.template)

    spec, groups = workload.model.spec, group_into_pod_sets(request, ask.pods)
    fresh = map(PodSet.read, pod_sets(request, groups, ask.optional))
    return (
        not workload.adopted_shapes
        and workload.is_already_running == request.uncharged
        and (spec.queue_name, workload.pods_by_set) == (request.queue, groups)
        and workload.model.metadata.labels.get(VOLCANO_QUEUE_LABEL) == request.volcano_queue_label
        and list(map(essence, spec.pod_sets)) == list(map(essence, fresh))
    )


def _finish(workload: JobWorkload, request: QuotaRequest) -> Iterator[Change]:
    if not workload.has(FINISHED):
        if not _in_use(workload, request):
            yield Change(Action.FINISH, workload)
    elif workload.has_finalizer:
        yield Change(Action.REMOVE_FINALIZER, workload)


def _remove(workload: JobWorkload, request: QuotaRequest) -> Iterator[Change]:
    if _in_use(workload, request):
        return
    if not workload.deleting:
        yield Change(Action.DELETE, workload)
    elif workload.has_finalizer:
        yield Change(Action.REMOVE_FINALIZER, workload)


def _admits(workload: JobWorkload, request: QuotaRequest) -> bool:
    return workload.is_admitted and not _is_obsolete(workload, request)


def _is_obsolete(workload: JobWorkload, request: QuotaRequest) -> bool:
    """It cannot serve the job any more, and cannot be changed so that it does."""
    if workload.deleting or workload.has(FINISHED):
        return True
    if workload.awaits_adoption:
        return False
    outgrown = not request.grows and not request.wanted <= workload.pods
    return workload.reserved and (outgrown or not _matches(workload, request))


def _matches(workload: JobWorkload, request: QuotaRequest) -> bool:
    def is_alike(group: str, pod_set: str) -> bool:
        if request.is_settled:
            return True
        if adopted := workload.adopted_shapes.get(group):
            return adopted == shape_digest(request.templates[group])
        return workload.shapes[pod_set] == shape_of(request.templates[group])

    spec = workload.model.spec
    return spec.queue_name == request.queue and all(
        group in request.templates and is_alike(group, each.name)
        for each in spec.pod_sets
        for group in workload.pods_by_set.get(each.name, PodIds()).by_group
    )


def _in_use(workload: JobWorkload, request: QuotaRequest) -> bool:
    return workload.reserved and not workload.pods.isdisjoint(request.held)


def _pending_workload(workloads: Workloads, request: QuotaRequest) -> JobWorkload | None:
    """One that has no quota yet, and so can still ask for more pods."""
    return next((w for w in workloads if not w.reserved and not _is_obsolete(w, request)), None)


def _fits_a_workload(request: QuotaRequest, pods: Set[PodId]) -> bool:
    return len(group_into_pod_sets(request, pods)) <= MAX_POD_SETS


def _status_is_stale(workload: JobWorkload, request: QuotaRequest) -> bool:
    reported = {each.name: each.count for each in workload.model.status.reclaimable_pods}
    ready_is_stale = workload.is_admitted and workload.has(PODS_READY) != request.ready
    return ready_is_stale or reported != reclaimable(workload)
