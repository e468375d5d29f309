"""The scenario in which a pod fails and a policy restarts its job."""

import re
from collections import defaultdict

from batchyard.cli.logs.container import Line
from batchyard.cli.logs.job import LogEnded, follow_logs, show_line
from batchyard.cli.wait import show_summary, summaries
from batchyard.client.job_kinds import Outcome, Summary
from batchyard.client.kinds import Job
from batchyard.client.text import show
from batchyard.demo.scenario import DemoContext, heading, load, verify
from shared.merged import Merged

_PODS = {"sum-leader-0", "sum-worker-0", "sum-worker-1"}


def run(ctx: DemoContext) -> None:
    heading(
        "A job that fails, and is restarted by its policy",
        "Two workers add up 1 to 100, and a leader collects their parts. On the first attempt one"
        " worker crashes with exit code 42, for which the job's policy is RestartJob.",
    )
    [manifest] = load("restart.yaml")
    for task in manifest.obj["spec"]["tasks"]:
        ctx.share_folder(task["template"]["spec"])
    [job] = ctx.submit([manifest])

    history: list[Summary] = []
    logs: dict[str, dict[str, str]] = defaultdict(dict)  # Each attempt's last line from each pod.
    attempts: dict[str, str] = {}
    streams = [summaries(ctx.connection, [job]), follow_logs(ctx.connection, job)]
    for each in Merged[tuple[Job, Summary] | Line | LogEnded](streams):
        if isinstance(each, Line):
            show_line(each)
            # Logs are read by name, so a line may come from the successor of `each.run`'s pod.
            if first_line := re.match(r"attempt (\d+):", each.text):
                attempts[each.run.source] = first_line[1]
            logs[attempts.get(each.run.source, "")][each.run.source] = each.text
            if logs["1"].keys() == _PODS:
                (ctx.folder / "watched").touch()
        elif isinstance(each, tuple):
            history.append(each[1])
            if history[-1].outcome is None:  # The outcome is shown after the last of the logs.
                show_summary(*each)
    show_summary(job, history[-1])

    show()
    cause = "pod sum-worker-1 failed: container main exited with code 42"
    verify(
        "The first attempt failed, and the job's status named the pod and its exit code.",
        any(each.phase == "Restarting" and cause in each.message for each in history),
    )
    verify(
        "The policy restarted all three pods, once.",
        history[-1].retries == 1 and logs["1"].keys() == logs["2"].keys() == _PODS,
    )
    verify(
        "The second attempt completed, with the right total.",
        history[-1].outcome is Outcome.SUCCEEDED
        and logs["2"]["sum-leader-0"] == f"the total is {sum(range(101))}",
    )
