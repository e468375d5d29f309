"""Submits one job, and follows its log. This file's text is what a submitter container runs.

`ray job submit` would do, but it quotes the entrypoint anew. It runs on the Python of any Ray
image, so it uses no recent syntax.
"""

import asyncio
import json
import os
import sys
import time
from typing import Any

SUBMIT_TRIES = 30
PAUSE_SECONDS = 2


def connect(address: str) -> Any:
    from ray.job_submission import JobSubmissionClient

    os.environ["RAY_ADDRESS"] = address  # Any other value would override the argument.
    while True:
        try:
            return JobSubmissionClient(address)
        except OSError as error:
            print(f"Waiting for the dashboard: {error}", file=sys.stderr)
            time.sleep(PAUSE_SECONDS)


def is_submitted(client: Any, submission_id: str) -> bool:
    try:
        client.get_job_info(submission_id)
    except RuntimeError:
        return False
    return True


def submit(client: Any, request: Any) -> None:
    for tries_left in reversed(range(SUBMIT_TRIES)):
        try:
            if not is_submitted(client, request["submission_id"]):
                client.submit_job(**request)
            return
        except (OSError, RuntimeError) as error:  # A head that has just started has no agent.
            if not tries_left or "status code 4" in str(error):
                raise
            time.sleep(PAUSE_SECONDS)


async def follow(client: Any, submission_id: str) -> None:
    token = os.environ.get("RAY_AUTH_TOKEN", "").strip()
    async for lines in client.tail_job_logs(submission_id):
        # The end of this log may be quoted in the job's status.
        print(lines.replace(token, "[token]") if token else lines, end="")


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    dashboard = connect("http://" + os.environ["RAY_DASHBOARD_ADDRESS"])
    submit(dashboard, job)
    asyncio.run(follow(dashboard, job["submission_id"]))
