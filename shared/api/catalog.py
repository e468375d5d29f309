"""Every kind whose CRD batchyard installs."""

from shared.api.volcano import job

DEFINITIONS = (job.DEFINITION,)
