import pytest

from shared.api.ray import cluster, cron_job, job
from shared.api.volcano import cron_job as volcano_cron_job
from tests.support.upstream import fields_missing_from


@pytest.mark.parametrize(
    ("kind", "project"),
    [(cluster, "ray"), (job, "ray"), (cron_job, "ray"), (volcano_cron_job, "volcano")],
)
def test_every_field_of_upstream_is_accepted(kind, project):
    assert fields_missing_from(kind.DEFINITION, project) == []
