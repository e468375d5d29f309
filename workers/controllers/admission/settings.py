"""The part of the deployment's settings that admission decides by."""

from shared.admission.config import AdmissionSettings
from shared.api.kueue.configuration import FairSharing, whole_seconds
from shared.settings import Settings


def admission_settings(given: Settings) -> AdmissionSettings:
    file, pods_ready = given.kueue, given.kueue.wait_for_pods_ready
    recovery = pods_ready.recovery_timeout
    return AdmissionSettings(
        fair_sharing=given.fair_sharing,
        preemption_strategies=(file.fair_sharing or FairSharing()).preemption_strategies,
        admission_fair_sharing=file.admission_fair_sharing,
        pods_ready_timeout_seconds=given.pods_ready_timeout_seconds,
        recovery_timeout_seconds=None if recovery is None else whole_seconds(recovery),
        block_admission=pods_ready.block_admission,
        requeue_by_creation=pods_ready.requeuing_strategy.timestamp == "Creation",
        requeue_backoff_seconds=given.requeue_backoff_seconds,
        requeue_backoff_max_seconds=pods_ready.requeuing_strategy.backoff_max_seconds,
        requeue_limit=given.requeue_limit,
        resources=file.resources,
        namespaces=tuple(sorted(given.scope.namespaces)),
    )
