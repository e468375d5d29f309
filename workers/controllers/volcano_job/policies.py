"""Applies Commands, and policies to triggers: at once, or when a policy's timeout has passed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil

from shared.api.events import Event, shorten
from shared.api.times import parse_duration, parse_time
from shared.api.volcano.command import Command
from shared.api.volcano.job import pod_name
from shared.api.volcano.policy import Action, Policy, PolicyEvent
from workers.controllers.volcano_job.actions import act
from workers.controllers.volcano_job.delays import Delay
from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress
from workers.controllers.volcano_job.triggers import COMMAND_ISSUED, Trigger

_CURED_BY_RUNNING = (PolicyEvent.POD_FAILED, PolicyEvent.POD_EVICTED, PolicyEvent.UNKNOWN)
_LONGEST_TIMEOUT = 100 * 365 * 24 * 3600


def apply_in_order(
    progress: Progress,
    triggers: Sequence[Trigger],
    commands: Sequence[Command],
    arrival: Mapping[str, int],
) -> None:
    """A Command goes before a trigger if its mail came first. `arrival` is by object name."""
    waiting = [each for each in commands if each.metadata.uid not in progress.applied_commands]
    for trigger in triggers:
        pod = pod_name(progress.job.metadata.name, trigger.task, trigger.index)
        while waiting and arrival.get(waiting[0].metadata.name, 0) < arrival.get(pod, 0):
            _apply_command(progress, waiting.pop(0))
        _apply_policy(progress, trigger)
    for command in waiting:
        _apply_command(progress, command)
    # One that has left the cache is deleted, and need not be remembered.
    progress.applied_commands = [each.metadata.uid for each in commands]


def apply_timeouts(progress: Progress, pods: Sequence[Pod]) -> None:
    for pod in filter(progress.is_current, pods if progress.delays else ()):
        delay = progress.delays.get((pod.task, pod.replica))
        recovered = pod.phase in ("Running", "Succeeded") and not pod.deleting
        if delay and recovered and delay.event in _CURED_BY_RUNNING:
            del progress.delays[pod.task, pod.replica]

    logs = {(pod.task, pod.replica, pod.attempt): pod.log for pod in pods if pod.log}
    for (name, index), delay in sorted(progress.delays.items(), key=lambda item: item[1].due):
        if delay.due > progress.now:
            progress.wake_at(delay.due)
        elif progress.delays.pop((name, index), None):  # An earlier action may have cancelled it.
            attempt = progress.tasks[name].attempt_of(index)
            log = logs.get((name, index, attempt))
            trigger = Trigger(delay.event, name, index, attempt, delay.cause, log=log)
            act(progress, delay.action, trigger)
    _time_out_pending_pods(progress, pods)


def _apply_policy(progress: Progress, trigger: Trigger) -> None:
    task = progress.tasks[trigger.task]
    if task.attempt_of(trigger.index) != trigger.attempt:
        return  # An earlier action has retired this pod.
    policy = _policy_for(progress, trigger)
    if policy and (timeout := _timeout(policy)):
        cause = f"{trigger.cause}, {policy.timeout} ago"
        delay = Delay(
            ceil(progress.now + timeout), PolicyEvent(trigger.event), policy.action, cause
        )
        progress.delays.setdefault((trigger.task, trigger.index), delay)
    elif policy:
        act(progress, policy.action, trigger)
    evicted = trigger.event is PolicyEvent.POD_EVICTED
    if evicted and task.attempt_of(trigger.index) == trigger.attempt:
        task.retire([trigger.index])  # It is replaced, and that spends no retry.


def _apply_command(progress: Progress, command: Command) -> None:
    note = command.message or command.reason
    cause = shorten(f"of the Command {command.metadata.name}" + (note and f" ({note})"))
    phase = progress.phase
    known = command.action in list(Action)
    done = known and act(progress, Action(command.action), Trigger(COMMAND_ISSUED, "", 0, 0, cause))
    result = "was applied" if done else f"has no effect on a job that is {phase}"
    message = f"the Command {command.metadata.name} ({command.action[:63]}) {result}"
    progress.events.append(Event(COMMAND_ISSUED, message, warning=not done))


def _time_out_pending_pods(progress: Progress, pods: Sequence[Pod]) -> None:
    """This timeout needs no record: it runs from the pod's creation."""
    if not any(policy.timeout for policy in progress.job.spec.all_policies):
        return
    pending = (pod for pod in pods if pod.phase == "Pending" and not pod.deleting)
    for pod in filter(progress.is_current, pending):
        trigger = Trigger.by(pod, PolicyEvent.POD_PENDING, "")
        if policy := _policy_for(progress, trigger):
            due = parse_time(pod.created_at) + _timeout(policy)
            if due > progress.now:
                progress.wake_at(due)
            else:
                cause = f"pod {pod.name} was Pending for {policy.timeout}"
                act(progress, policy.action, replace(trigger, cause=cause))


def _policy_for(progress: Progress, trigger: Trigger) -> Policy | None:
    event = trigger.event
    own = () if event is PolicyEvent.UNKNOWN else progress.tasks[trigger.task].spec.policies
    policies = [*own, *progress.job.spec.policies]
    for policy in policies:
        if event is PolicyEvent.POD_PENDING and not policy.timeout:
            continue
        if policy.all_events & {event, PolicyEvent.ANY}:
            return policy
        if event is PolicyEvent.POD_FAILED and policy.exit_code in trigger.exit_codes:
            return policy
    if event is PolicyEvent.POD_EVICTED and trigger.disrupted:
        # A gang that restarts when a pod fails cannot carry on when one is drained either.
        restarts = (each for each in policies if each.action.startswith("Restart"))
        return next((each for each in restarts if PolicyEvent.POD_FAILED in each.all_events), None)
    return None


def _timeout(policy: Policy) -> float:
    return min(parse_duration(policy.timeout or "0"), _LONGEST_TIMEOUT)
