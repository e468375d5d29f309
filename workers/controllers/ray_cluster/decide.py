"""Decides, from one look at a cluster and its pods, what to record and do. It does no I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from shared.api.conditions import is_true
from shared.api.events import Event, shorten
from shared.api.ray.access import Auth, auth_of
from shared.api.ray.checks import cluster_problem, unserved_warnings
from shared.api.ray.cluster import KEEP_HEAD_ANNOTATION, RayCluster
from shared.api.ray.cluster_status import (
    PROVISIONED,
    SUSPENDING,
    ClusterRecords,
    HeadProcess,
    PodFailure,
    RayClusterStatus,
)
from shared.api.ray.groups import HEAD_GROUP, MAX_WORKERS
from shared.api.resources import SERVICE, Json, Resource
from shared.api.times import format_time, parse_time
from shared.backoff import backoff_seconds
from workers.controllers.ray_cluster.manifests import (
    Place,
    missing_services,
    needs_of_head,
    pod_manifests,
    pod_name,
)
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.quota import (
    HEAD_SLOT,
    PREPAID_ANNOTATION,
    Allowance,
    allowance_of,
    held_by,
    pod_counts,
)
from workers.controllers.ray_cluster.scaling import missing_places, replicas_to_keep
from workers.controllers.ray_cluster.services import has_submitter
from workers.controllers.ray_cluster.status import Picture, summarise
from workers.jobframework.pods import BATCH


@dataclass(frozen=True)
class Plan:
    status: RayClusterStatus
    supports: list[tuple[Resource, Json]] = field(default_factory=list)
    """What must exist before the pods are created."""
    create: list[Json] = field(default_factory=list)
    delete: list[Pod] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    create_at: float | None = None
    """When failed pods may be replaced."""
    allowance: Allowance = field(default_factory=Allowance)
    unsuspend: bool = False


def decide(seen: Observation, now: float) -> Plan:
    cluster, problem = seen.cluster, cluster_problem(seen.cluster.spec)
    living = [pod for pod in seen.pods if not (pod.deleting or pod.uid in seen.being_deleted)]
    records = _record_head(cluster, _first_records(seen), living)
    is_wanted = not cluster.spec.suspend or records.suspended_for_quota
    kept, missing = (living, []) if problem else _lay_out(seen, records, living)

    wanted = {pod.slot for pod in kept} | {place.slot for place in missing}
    allowance = allowance_of(seen, records, wanted if is_wanted else set(), is_valid=not problem)
    records = records.model_copy(update={"uncharged": allowance.uncharged})
    is_admitted = allowance.permits(HEAD_SLOT)
    lacks_quota = is_wanted and not all(map(allowance.permits, wanted))
    # A suspension that has begun is finished, so that no pod outlives the head it had joined.
    halted = cluster.spec.suspend or is_true(cluster.status.conditions, SUSPENDING)
    if halted := bool(halted or not is_admitted):
        kept, missing = [], []
        records = records.model_copy(update={"head": None, "head_lost": False, "failures": 0})
    kept, missing = _within_quota(seen, allowance, kept, missing)

    kept_uids = {pod.uid for pod in kept}
    doomed = [pod for pod in living if pod.uid not in kept_uids]
    records = _record_failures(records, [] if halted else living, doomed, now)
    if _series_is_spent(seen, records.pod_series, kept_uids, missing):
        # The next turn sees which replicas that leaves incomplete, and only then creates.
        records, missing = records.model_copy(update={"pod_series": records.pod_series + 1}), []
    create_at = _replacement_time(records, now) if missing else None
    if seen.being_created or create_at or records.head_lost:
        missing = []

    supports: list[tuple[Resource, Json]] = []
    create: list[Json] = []
    if not problem:
        auth = auth_of(cluster, records.default_auth_mode)
        records = records.model_copy(update={"token_secret": auth.secret.get("name", "")})
        supports = _supports(seen, auth, missing)
        create = pod_manifests(cluster, missing, records.pod_series, auth)
    refusal = seen.refusal if supports or create else ""
    waiting = (seen.obstacle or allowance.grant.waiting) if lacks_quota else ""
    status = summarise(seen, Picture(records, kept, halted, problem, refusal, waiting), now)
    return Plan(
        status,
        supports,
        create,
        doomed[:BATCH],
        _events(cluster, status, problem),
        create_at,
        allowance,
        unsuspend=records.suspended_for_quota and is_admitted,
    )


def _first_records(seen: Observation) -> ClusterRecords:
    cluster, records = seen.cluster, seen.cluster.status.batchyard
    if not records.default_auth_mode:
        # Pods that are there already are KubeRay's, which adds a token only when asked to.
        records = ClusterRecords(
            default_auth_mode="disabled" if seen.pods else seen.default_auth_mode,
            suspended_for_quota=bool(seen.queue.name),
            uncharged=bool(seen.pods),
        )
    is_unnoted = PREPAID_ANNOTATION not in cluster.metadata.annotations and not records.pods_of_job
    if seen.belongs_to_job and seen.queue.name and is_unnoted:
        records = records.model_copy(update={"pods_of_job": pod_counts(cluster.spec)})
    still_held = records.suspended_for_quota and bool(cluster.spec.suspend)
    return records.model_copy(update={"suspended_for_quota": still_held})


def _within_quota(
    seen: Observation, allowance: Allowance, kept: list[Pod], missing: list[Place]
) -> tuple[list[Pod], list[Place]]:
    """A pod that is on its way out still has its quota, or as the head, its Service."""
    occupied = {pod.slot for pod in seen.pods if pod.group == HEAD_GROUP}
    if allowance.permitted is not None:
        occupied |= held_by(seen.pods)
    free = (p for p in missing if allowance.permits(p.slot) and p.slot not in occupied)
    return [pod for pod in kept if allowance.permits(pod.slot)], list(islice(free, BATCH))


def _supports(seen: Observation, auth: Auth, missing: list[Place]) -> list[tuple[Resource, Json]]:
    cluster = seen.cluster
    supports = [(SERVICE, each) for each in missing_services(cluster, list(seen.services))]
    if any(place.slot == HEAD_SLOT for place in missing):
        supports += needs_of_head(cluster, auth)
    return supports


def _head_among(living: Sequence[Pod], records: ClusterRecords) -> Pod | None:
    """If a stale worker has made a second, the one that jobs were sent to stays."""
    recorded = records.head.uid if records.head else ""
    heads = [pod for pod in living if pod.group == HEAD_GROUP]
    return min(heads, key=lambda pod: (pod.uid != recorded, pod.name), default=None)


def _record_head(
    cluster: RayCluster, records: ClusterRecords, living: Sequence[Pod]
) -> ClusterRecords:
    head = _head_among(living, records)
    # A new head with a sidecar submitter would run the job again, even before it is provisioned.
    is_irreplaceable = cluster.metadata.annotations.get(KEEP_HEAD_ANNOTATION) == "true" and (
        has_submitter(cluster.spec) or is_true(cluster.status.conditions, PROVISIONED)
    )
    is_lost = head.ended if head else records.head is not None
    process = HeadProcess(uid=head.uid, restarts=head.restarts) if head else records.head
    return records.model_copy(update={"head": process, "head_lost": is_irreplaceable and is_lost})


def _lay_out(
    seen: Observation, records: ClusterRecords, living: Sequence[Pod]
) -> tuple[list[Pod], list[Place]]:
    """The pods that stay, and those that are missing. Groups take turns, so none starves."""
    spec = seen.cluster.spec
    head = _head_among(living, records)
    kept = [head] if head and (records.head_lost or not head.ended) else []
    wanted: list[Iterator[Place]] = []
    if not kept:
        wanted.append(iter([Place(spec.head_group_spec)]))
    for group in spec.worker_group_specs:
        pods = [pod for pod in living if pod.group == group.group_name]
        # Only the autoscaler knows which workers are idle.
        most = MAX_WORKERS if spec.enable_in_tree_autoscaling else group.desired_replicas
        replicas = replicas_to_keep(group, pods, most, records.pod_series)
        kept += chain.from_iterable(replicas.values())
        wanted.append(missing_places(group, replicas, group.desired_replicas))
    rounds = chain.from_iterable(zip_longest(*wanted))
    return kept, list(filter(None, rounds))


def _record_failures(
    records: ClusterRecords, living: Sequence[Pod], doomed: Sequence[Pod], now: float
) -> ClusterRecords:
    known = records.last_failure.time if records.last_failure else ""
    ended = [pod for pod in doomed if pod.ended] if living else []
    crashed = max(living, key=lambda pod: pod.crashed_at, default=None)
    if ended:
        message = f"pod {ended[0].name} ended: {ended[0].trouble or 'Ray exited'}"
        failure = PodFailure(message=shorten(message), time=format_time(now))
    elif crashed and crashed.crashed_at > known:
        message = f"pod {crashed.name}: {crashed.crash}"
        failure = PodFailure(message=shorten(message), time=crashed.crashed_at)
    else:
        return records
    failures = records.failures + bool(ended)
    return records.model_copy(update={"last_failure": failure, "failures": failures})


def _series_is_spent(seen: Observation, series: int, kept: set[str], missing: list[Place]) -> bool:
    """Whether a name made from it might be one that a pod has had."""
    cluster = seen.cluster
    leaving = [pod for pod in (*seen.pods, *seen.gone) if pod.uid not in kept]
    taken = {pod.name for pod in seen.pods}.union(
        *(group.scale_strategy.workers_to_delete for group in cluster.spec.worker_group_specs)
    )
    return any(pod.series == series for pod in leaving) or any(
        pod_name(cluster, place, series) in taken for place in missing
    )


def _replacement_time(records: ClusterRecords, now: float) -> float | None:
    if not (records.failures and records.last_failure):
        return None
    time = parse_time(records.last_failure.time) + backoff_seconds(records.failures)
    return time if time > now else None


def _events(cluster: RayCluster, status: RayClusterStatus, problem: str) -> list[Event]:
    events = []
    if cluster.status.observed_generation != cluster.metadata.generation:
        events += unserved_warnings(cluster.spec)
        if problem:
            events.append(Event("InvalidRayClusterSpec", problem, warning=True))
    failure = status.batchyard.last_failure
    if failure and failure != cluster.status.batchyard.last_failure:
        events.append(Event("PodFailed", failure.message, warning=True))
    return events
