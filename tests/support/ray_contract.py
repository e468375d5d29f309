"""What batchyard relies on from a dashboard. Real Ray and the stand-in both run these tests."""

import secrets
from dataclasses import replace

import pytest

from shared.dashboard import SubmissionRefused, TokenRefused
from tests.support.waiting import eventually


def submit(dashboard, entrypoint, **request):
    job_id = f"contract-{secrets.token_hex(4)}"
    dashboard.submit({"entrypoint": entrypoint, "submission_id": job_id} | request)
    return job_id


def wait_for(dashboard, job_id, status):
    def reached():
        info = dashboard.job(job_id)
        assert info.status == status, info
        return info

    return eventually(reached, every=0.25)


class DashboardContract:
    """Needs the fixture `dashboard`, for a ready cluster that has a token."""

    def test_an_unknown_job_is_not_an_error(self, dashboard):
        dashboard.stop("unknown")
        assert (dashboard.job("unknown"), dashboard.logs("unknown")) == (None, None)

    def test_a_job_runs_once_however_often_it_is_submitted(self, dashboard):
        job_id = submit(dashboard, "echo ran-$N", runtime_env={"env_vars": {"N": "1"}})
        dashboard.submit({"entrypoint": "echo ran-$((2))", "submission_id": job_id})

        info = wait_for(dashboard, job_id, "SUCCEEDED")

        assert info.start_time <= info.end_time
        assert [line for line in dashboard.logs(job_id).split("\n") if line[:3] == "ran"] == [
            "ran-1"
        ]

    def test_a_failure_quotes_the_log_and_hides_the_token(self, dashboard):
        job_id = submit(dashboard, f"echo it broke on {dashboard.token}; exit 3")

        message = wait_for(dashboard, job_id, "FAILED").message

        assert "exit code 3" in message
        assert "\nit broke on [token]\n" in message
        assert dashboard.token not in message + dashboard.logs(job_id)

    def test_a_job_can_be_stopped_twice(self, dashboard):
        job_id = submit(dashboard, "sleep 600")
        wait_for(dashboard, job_id, "RUNNING")

        dashboard.stop(job_id)

        wait_for(dashboard, job_id, "STOPPED")
        dashboard.stop(job_id)

    def test_a_malformed_request_is_refused_for_good(self, dashboard):
        with pytest.raises(SubmissionRefused, match="answered 400"):
            submit(dashboard, "true", metadata={"number": 1})

    @pytest.mark.parametrize("token", ["", "wrong"])
    def test_the_token_is_needed(self, dashboard, token):
        with pytest.raises(TokenRefused):
            replace(dashboard, token=token).job("unknown")
