"""Follows an attempt that is Running: what to ask Ray, and what its replies mean."""

from shared.api.events import Event
from shared.api.ray.job import SubmissionMode
from shared.api.ray.job_status import FINAL_IN_RAY, RayJobInfo, RayStatus, State
from shared.api.times import format_time, parse_time
from workers.controllers.ray_job import attempts
from workers.controllers.ray_job.observation import Query, Reply
from workers.controllers.ray_job.progress import Progress

SILENCE_SECONDS = 300
"""An attempt fails when its dashboard has not answered for this long."""
STOP_SECONDS = 60
"""How long a dashboard is asked to stop a job."""
LATE_SUBMISSION_SECONDS = 15
"""How long a submission may still be on its way. It is longer than a request's timeout."""
SUBMITTER_SECONDS = 30
"""How long a submitter may go on printing the log of a job that has ended."""


def follow(progress: Progress) -> None:
    """Only a reply ends an attempt whose head is alive, so an outage of batchyard fails none."""
    reply = progress.reply
    if reply and progress.status.job_status not in FINAL_IN_RAY:
        _record_reply(progress, reply)
    if progress.status.job_status in FINAL_IN_RAY:
        _end_as_in_ray(progress)
    elif loss := _loss_of_head(progress):
        progress.record(head=None)
        attempts.fail(progress, "AppFailed", loss)
    elif failure := reply and _failure_in(progress, reply):
        attempts.fail(progress, *failure)
    elif not (progress.status.job_status or progress.status.job_status_check_failure_start_time):
        progress.set(message=progress.seen.create_error or progress.submitter_problem)


def submitter_deadline(progress: Progress) -> float | None:
    ended = progress.records.ended_in_ray_time
    return parse_time(ended) + SUBMITTER_SECONDS if ended else None


def settle_stop(progress: Progress, since: float, *, insist: bool = True) -> bool:
    """Whether the attempt is over in Ray, or nothing more can be done about it."""
    reply = progress.reply
    if _loss_of_head(progress):
        return True
    if reply is None or not reply.query.stop:
        return False
    if reply.status in FINAL_IN_RAY or _will_never_run(reply, since):
        return True
    if insist and progress.now > since + STOP_SECONDS:
        why = reply.error or "it did not end"
        message = f"the job {progress.status.job_id} may still be running in Ray: {why}"
        progress.events.append(Event("FailedToStop", message, warning=True))
        return True
    return not insist


def query(progress: Progress, *, stop: bool) -> Query | None:
    status, head, cluster = progress.status, progress.records.head, progress.cluster
    is_followed = progress.state == State.RUNNING and status.job_status not in FINAL_IN_RAY
    if not (head and cluster and (stop or is_followed)):
        return None
    deadline = progress.deadline(progress.spec.active_deadline_seconds)
    is_overdue = deadline is not None and progress.now >= deadline
    return Query(
        attempt=progress.records.attempts,
        job_id=status.job_id,
        cluster=cluster.name,
        head=head,
        head_pod=cluster.status.head.pod_name,
        addresses=(cluster.status.head.service_ip, cluster.dashboard_url),
        stop=stop,
        known=status.job_status,
        unsubmitted_is_final=(
            not progress.submitter_is_running if stop else progress.submitter_has_ended
        ),
        needs_reply=stop or is_overdue or bool(status.job_status_check_failure_start_time),
    )


def is_ours_to_submit(progress: Progress, query: Query) -> bool:
    is_http = progress.spec.submission_mode == SubmissionMode.HTTP
    return is_http and not (query.stop or query.known)


def _will_never_run(reply: Reply, stopping_since: float) -> bool:
    """A submission that timed out, or whose sender was killed, may reach Ray after the stop."""
    is_unknown = not (reply.status or reply.error)
    may_arrive = reply.sent_at < stopping_since + LATE_SUBMISSION_SECONDS
    return is_unknown and reply.query.unsubmitted_is_final and not may_arrive


def _record_reply(progress: Progress, reply: Reply) -> None:
    if reply.error:
        since = progress.status.job_status_check_failure_start_time or format_time(progress.now)
        progress.set(job_status_check_failure_start_time=since, message=reply.error)
        return
    progress.set(job_status_check_failure_start_time=None)
    was_overtaken = (reply.status, progress.status.job_status) == ("PENDING", "RUNNING")
    if reply.status and not was_overtaken:
        info = RayJobInfo(start_time=reply.start_time, end_time=reply.end_time)
        progress.set(job_status=reply.status, message=reply.message, ray_job_info=info)
    if reply.status in FINAL_IN_RAY:
        progress.record(ended_in_ray_time=format_time(progress.now))


def _end_as_in_ray(progress: Progress) -> None:
    deadline = submitter_deadline(progress) or 0
    if progress.submitter_is_running and progress.now < deadline:
        return
    if progress.status.job_status == RayStatus.FAILED:
        attempts.fail(progress, "AppFailed", progress.status.message)
    else:
        attempts.complete(progress)


def _loss_of_head(progress: Progress) -> str:
    cluster = progress.cluster
    if cluster is None or cluster.deleting:
        return f"the RayCluster {progress.status.ray_cluster_name} was deleted"
    if cluster.head != progress.records.head:
        return "the head that had the job is gone, and the job with it"
    return ""


def _failure_in(progress: Progress, reply: Reply) -> tuple[str, str] | None:
    deadline = progress.deadline(progress.spec.active_deadline_seconds)
    silent_since = progress.status.job_status_check_failure_start_time
    is_unknown = not (reply.status or reply.error)
    if reply.rejection:
        progress.record(head=None)
        return "SubmissionFailed", reply.rejection
    if is_unknown and reply.query.known:
        return "AppFailed", "Ray no longer knows the job"
    if is_unknown and reply.query.unsubmitted_is_final:
        return "SubmissionFailed", "the submitter ended without submitting the job"
    if deadline and reply.sent_at >= deadline:
        return "DeadlineExceeded", overdue_message(progress)
    if silent_since and reply.sent_at >= parse_time(silent_since) + SILENCE_SECONDS:
        return "JobStatusCheckTimeoutExceeded", f"for {SILENCE_SECONDS} s: {reply.error}"
    return None


def overdue_message(progress: Progress) -> str:
    return f"activeDeadlineSeconds ({progress.spec.active_deadline_seconds}) has passed"
