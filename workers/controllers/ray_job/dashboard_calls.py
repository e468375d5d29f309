"""Queries a Ray dashboard. It runs as a background call, so it may take its time."""

from functools import lru_cache

from shared.api.events import shorten
from shared.api.objects import is_being_deleted
from shared.api.ray.job import RAY_JOB
from shared.api.ray.job_status import FINAL_IN_RAY, State
from shared.api.resources import POD, Json
from shared.api.times import format_time
from shared.dashboard import Dashboard, JobInfo, SubmissionRefused, TokenRefused
from shared.errors import Problem
from shared.kube.client import Kube
from shared.logs import log_retry
from shared.settings import settings
from shared.store.keys import Key
from workers.controllers.ray_cluster.containers import ray_container_name
from workers.controllers.ray_job.observation import Query, Reply

_YEAR_3000 = 32_503_680_000_000


def query_dashboard(
    kube: Kube, key: Key, query: Query, request: Json | None, now: float
) -> Json | None:
    """Returns the reply, unless nothing has changed, so that such a poll costs no second turn."""
    reply = Reply(query=query, sent_at=now)
    try:
        if info := _query(kube, key, query, request):
            reply.status, reply.message = info.status, info.message or ""
            reply.start_time, reply.end_time = _time(info.start_time), _time(info.end_time)
    except SubmissionRefused as refused:
        reply.rejection = str(refused)
    except Problem as problem:
        if isinstance(problem, TokenRefused):
            _dashboard.cache_clear()
        reply.error = shorten(str(problem))
    except Exception as error:  # Deadlines and deletion wait for a reply, so there must be one.
        log_retry(error)
        reply.error = f"batchyard failed to ask the dashboard: {type(error).__name__}"
    has_changed = (
        reply.status != query.known
        or reply.error
        or reply.rejection
        or (query.unsubmitted_is_final and not reply.status)
    )
    return reply.model_dump(mode="json") if has_changed or query.needs_reply else None


def _query(kube: Kube, key: Key, query: Query, request: Json | None) -> JobInfo | None:
    dashboard = _dashboard(kube, key.namespace, query.cluster, query.head.uid, query.addresses)
    info = dashboard.job(query.job_id)
    if info and query.stop and info.status not in FINAL_IN_RAY:
        dashboard.stop(query.job_id)
    elif not info and request and _may_submit(kube, key, query):
        dashboard.submit(request)
        if not _is_still_wanted(kube, key, query):  # Its stop may have come too early.
            dashboard.stop(query.job_id)
    else:
        return info
    return dashboard.job(query.job_id)


@lru_cache(maxsize=1024)
def _dashboard(kube: Kube, namespace: str, cluster: str, *cache_key: object) -> Dashboard:
    """It is read again for a new head, which may have another token, or a new address."""
    direct = kube.transport.in_cluster and not settings().ray_use_kubernetes_proxy
    return Dashboard.of(kube, namespace, cluster, direct=direct)


def _may_submit(kube: Kube, key: Key, query: Query) -> bool:
    """That Ray does not know the job proves that it never ran, but only on the recorded head."""
    return head_is_there(kube, key, query) and _is_still_wanted(kube, key, query)


def head_is_there(kube: Kube, key: Key, query: Query) -> bool:
    pod = kube.get(POD, key.namespace, query.head_pod)
    if pod is None or pod["metadata"]["uid"] != query.head.uid or is_being_deleted(pod):
        return False
    name, statuses = ray_container_name(pod), pod["status"].get("containerStatuses", [])
    restarts = sum(status["restartCount"] for status in statuses if status["name"] == name)
    return bool(restarts == query.head.restarts)


def _is_still_wanted(kube: Kube, key: Key, query: Query) -> bool:
    job = kube.get(RAY_JOB, key.namespace, key.name)
    if job is None or job["metadata"]["uid"] != key.uid or is_being_deleted(job):
        return False
    status = job["status"]
    is_running = status.get("jobDeploymentStatus") == State.RUNNING
    return bool(is_running and status["batchyard"].get("attempts", 0) == query.attempt)


def _time(milliseconds: int | None) -> str | None:
    is_a_time = milliseconds and 0 < milliseconds < _YEAR_3000
    return format_time(milliseconds / 1000) if milliseconds and is_a_time else None
