"""Decides, from one look at a cluster and its pods, what to record and do. It does no I/O."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from shared.api.conditions import is_true
from shared.api.events import Event, shorten
from shared.api.ray.access import Auth, auth_of, owned_name
from shared.api.ray.checks import cluster_problem
from shared.api.ray.cluster import KEEP_HEAD_ANNOTATION, RayCluster, RayClusterSpec
from shared.api.ray.cluster_status import (
    PROVISIONED,
    SUSPENDING,
    ClusterRecords,
    HeadProcess,
    PodFailure,
    RayClusterStatus,
)
from shared.api.ray.groups import HEAD_GROUP, MAX_WORKERS, WorkerGroup
from shared.api.ray.ignored import ignored_events, ignored_fields
from shared.api.resources import SERVICE, Json, Resource
from shared.api.times import format_time, parse_time
from shared.backoff import backoff_seconds
from workers.controllers.ray_cluster.manifests import (
    PodPosition,
    pod_manifests,
    pod_name,
    resources_of_head,
    service_manifests,
)
from workers.controllers.ray_cluster.names import suffix
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.quota import (
    HEAD_ID,
    QuotaDecision,
    decide_quota,
    pods_of_job,
)
from workers.controllers.ray_cluster.scaling import missing_positions, replicas_to_keep
from workers.controllers.ray_cluster.services import has_submitter, service_patch
from workers.controllers.ray_cluster.status import Decision, summarise
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_status import unfinished_ids
from workers.jobframework.request import MAX_PODS_PER_TURN


@dataclass(frozen=True)
class Plan:
    status: RayClusterStatus
    owned_resources: list[tuple[Resource, Json]] = field(default_factory=list)
    """What must exist before the pods are created."""
    create: dict[PodId, Json] = field(default_factory=dict)
    delete: list[Pod] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    create_at: float | None = None
    """When failed pods may be replaced."""
    quota: QuotaDecision = field(default_factory=QuotaDecision)
    unsuspend: bool = False
    update_services: list[Json] = field(default_factory=list)
    needs_all_pods: bool = False
    """It must be made again with no worker unread."""


def decide(seen: Observation, now: float) -> Plan:
    cluster, problem = seen.cluster, cluster_problem(seen.cluster.spec)
    living = [pod for pod in seen.pods if not (pod.deleting or pod.uid in seen.being_deleted)]
    records = _record_head(cluster, _refresh_records(seen, _first_records(seen)), living)
    is_wanted = not cluster.spec.suspend or records.suspended_for_quota
    kept, missing = (living, []) if problem else _kept_and_missing(seen, records, living)

    wanted = seen.unread.ids | (each.pod_id for each in chain[Pod | PodPosition](kept, missing))
    quota = decide_quota(seen, records, wanted if is_wanted else set(), is_valid=not problem)
    records = records.model_copy(update={"uncharged": quota.uncharged})
    is_admitted = quota.permits(HEAD_ID)
    lacks_quota = is_wanted and not quota.permits_all(wanted)
    # A suspension that has begun is finished, so that no pod outlives the head it had joined.
    halted = cluster.spec.suspend or is_true(cluster.status.conditions, SUSPENDING)
    if halted := bool(halted or not is_admitted):
        kept, missing = [], []
        records = records.model_copy(update={"head": None, "head_lost": False, "failures": 0})
    kept, missing = _within_quota(seen, quota, kept, missing)

    kept_uids = {pod.uid for pod in kept}
    unwanted = [pod for pod in living if pod.uid not in kept_uids]
    records = _record_failures(records, [] if halted else living, unwanted, now)
    if _needs_new_series(seen, records.pod_series, kept_uids, missing):
        # The next turn sees which replicas that leaves incomplete, and only then creates.
        records, missing = records.model_copy(update={"pod_series": records.pod_series + 1}), []
    create_at = _replacement_time(records, now) if missing else None
    # Manifests take their names from the stored status, so a new name is recorded first.
    is_renamed = records.names != cluster.status.batchyard.names
    if seen.being_created or create_at or records.head_lost or is_renamed:
        missing = []

    owned_resources: list[tuple[Resource, Json]] = []
    create: dict[PodId, Json] = {}
    outdated: list[Json] = []
    if not problem:
        auth = auth_of(cluster, records.default_auth_mode)
        records = records.model_copy(update={"token_secret": auth.secret.get("name", "")})
        owned_resources, outdated = _owned_resources(seen, auth, missing)
        create = pod_manifests(cluster, missing, records.pod_series, auth, seen.pod_settings)
    create_error = seen.create_error if owned_resources or create or outdated else ""
    waiting = (seen.queue_error or quota.admitted.waiting) if lacks_quota else ""
    status = summarise(seen, Decision(records, kept, halted, problem, create_error, waiting), now)
    return Plan(
        status,
        owned_resources,
        create,
        unwanted[:MAX_PODS_PER_TURN],
        _events(cluster, status, problem),
        create_at,
        quota,
        unsuspend=records.suspended_for_quota and is_admitted,
        update_services=outdated,
        needs_all_pods=_needs_all_pods(seen, living, kept, quota),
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
    changes = {
        "pods_of_job": pods_of_job(seen, records),
        "queue_labels": seen.queue.labels,
        "suspended_for_quota": records.suspended_for_quota and bool(cluster.spec.suspend),
    }
    return records.model_copy(update=changes)


def _refresh_records(seen: Observation, records: ClusterRecords) -> ClusterRecords:
    cluster = seen.cluster
    renamed = {
        kind: f"{cluster.metadata.name}-{suffix(cluster.metadata.uid, taken)}"
        for kind, taken in seen.taken_names.items()
        if taken == owned_name(cluster, kind)
    }
    in_volcano_queue = seen.queue.is_volcanos
    ignored = ignored_fields(cluster.metadata, cluster.spec, in_volcano_queue=in_volcano_queue)
    return records.model_copy(
        update={
            "names": records.names | renamed,
            "cluster_domain": seen.pod_settings.cluster_domain,
            "ignored_fields": ignored,
        }
    )


def _within_quota(
    seen: Observation, quota: QuotaDecision, kept: list[Pod], missing: list[PodPosition]
) -> tuple[list[Pod], list[PodPosition]]:
    """A terminating pod is not replaced yet if it holds quota, or is the head of the Service."""
    occupied = PodIds(pod.pod_id for pod in seen.pods if pod.group == HEAD_GROUP)
    if quota.permitted is not None:
        occupied |= unfinished_ids(seen.pods)
    free = (p for p in missing if quota.permits(p.pod_id) and p.pod_id not in occupied)
    return [pod for pod in kept if quota.permits(pod.pod_id)], list(islice(free, MAX_PODS_PER_TURN))


def _owned_resources(
    seen: Observation, auth: Auth, missing: list[PodPosition]
) -> tuple[list[tuple[Resource, Json]], list[Json]]:
    """What is to be created, and the Services that are to be updated."""
    absent, outdated = [], []
    for service in service_manifests(seen.cluster):
        if (live := seen.services.get(service["metadata"]["name"])) is None:
            absent.append((SERVICE, service))
        elif service_patch(live, service):
            outdated.append(service)
    if any(position.pod_id == HEAD_ID for position in missing):
        absent += resources_of_head(seen.cluster, auth)
    return absent, outdated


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


def _kept_and_missing(
    seen: Observation, records: ClusterRecords, living: Sequence[Pod]
) -> tuple[list[Pod], list[PodPosition]]:
    """The pods that stay, and those that are missing. Groups take turns, so none starves."""
    spec = seen.cluster.spec
    head = _head_among(living, records)
    kept = [head] if head and (records.head_lost or not head.ended) else []
    wanted: list[Iterator[PodPosition]] = []
    if not kept:
        wanted.append(iter([PodPosition(spec.head_group_spec)]))
    for group in spec.worker_group_specs:
        pods = [pod for pod in living if pod.group == group.group_name]
        replicas = replicas_to_keep(group, pods, _most_replicas(spec, group), records.pod_series)
        kept += chain.from_iterable(replicas.values())
        wanted.append(missing_positions(group, replicas, seen.unread.in_group(group.group_name)))
    rounds = chain.from_iterable(zip_longest(*wanted))
    return kept, list(filter(None, rounds))


def _most_replicas(spec: RayClusterSpec, group: WorkerGroup) -> int:
    """Only the autoscaler knows which workers are idle."""
    return MAX_WORKERS if spec.enable_in_tree_autoscaling else group.desired_replicas


def _needs_all_pods(
    seen: Observation, living: Sequence[Pod], kept: Sequence[Pod], quota: QuotaDecision
) -> bool:
    """Whether an unread worker may have to go, or to be named in the status."""
    if not seen.unread.ids:
        return False
    spec, read = seen.cluster.spec, Counter(pod.group for pod in living)
    has_surplus = any(
        len(unread) + read[group.group_name] > _most_replicas(spec, group)
        for group in spec.worker_group_specs
        if (unread := seen.unread.in_group(group.group_name))
    )
    all_stay = not has_surplus and quota.permits_all(seen.unread.ids)
    return not (all_stay and seen.unread.are_represented_in(kept))


def _record_failures(
    records: ClusterRecords, living: Sequence[Pod], unwanted: Sequence[Pod], now: float
) -> ClusterRecords:
    known = records.last_failure.time if records.last_failure else ""
    ended = [pod for pod in unwanted if pod.ended] if living else []
    crashed = max(living, key=lambda pod: pod.crashed_at, default=None)
    if ended:
        message = f"pod {ended[0].name} ended: {ended[0].problem or 'Ray exited'}"
        failure = PodFailure(message=shorten(message), time=format_time(now))
    elif crashed and crashed.crashed_at > known:
        message = f"pod {crashed.name}: {crashed.crash}"
        failure = PodFailure(message=shorten(message), time=crashed.crashed_at)
    else:
        return records
    failures = records.failures + bool(ended)
    return records.model_copy(update={"last_failure": failure, "failures": failures})


def _needs_new_series(
    seen: Observation, series: int, kept: set[str], missing: list[PodPosition]
) -> bool:
    """Whether a pod name of this series might repeat one that has been used."""
    cluster = seen.cluster
    leaving = [pod for pod in (*seen.pods, *seen.gone) if pod.uid not in kept]
    taken = {pod.name for pod in seen.pods}.union(
        *(group.scale_strategy.workers_to_delete for group in cluster.spec.worker_group_specs)
    )
    return any(pod.series == series for pod in leaving) or any(
        pod_name(cluster, position, series) in taken for position in missing
    )


def _replacement_time(records: ClusterRecords, now: float) -> float | None:
    if not (records.failures and records.last_failure):
        return None
    time = parse_time(records.last_failure.time) + backoff_seconds(records.failures)
    return time if time > now else None


def _events(cluster: RayCluster, status: RayClusterStatus, problem: str) -> list[Event]:
    events = ignored_events(
        cluster.status.batchyard.ignored_fields, status.batchyard.ignored_fields
    )
    if problem and cluster.status.observed_generation != cluster.metadata.generation:
        events.append(Event("InvalidRayClusterSpec", problem, warning=True))
    failure = status.batchyard.last_failure
    if failure and failure != cluster.status.batchyard.last_failure:
        events.append(Event("PodFailed", failure.message, warning=True))
    return events
