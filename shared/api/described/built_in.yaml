# The kinds that batchyard queues as it is installed. docs/job-kinds.md explains each field.

- apiVersion: batch/v1
  kind: Job
  plural: jobs
  suspend: spec.suspend
  podSets:
    - name: main
      podTemplate: template
      replicas: parallelism
      podIndexLabel: batch.kubernetes.io/job-completion-index
  jobUidLabel: batch.kubernetes.io/controller-uid
  succeeded: {condition: Complete}
  failed: {condition: Failed}
  active: {field: status.active}
  activeDeadlineSeconds: spec.activeDeadlineSeconds

- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  plural: jobsets
  suspend: spec.suspend
  podSets: &replicated-jobs
    - path: spec.replicatedJobs.*
      jobTemplate: template
      replicas: replicas
      podIndexLabel: batch.kubernetes.io/job-completion-index
      subGroupIndexLabel: jobset.sigs.k8s.io/job-index
  jobNameLabel: jobset.sigs.k8s.io/jobset-name
  succeeded: {condition: Completed}
  failed: {condition: Failed}
  active: {field: status.replicatedJobsStatus.*.active}
  replicaStatuses: status.replicatedJobsStatus
  mayRestart: {field: spec.failurePolicy}
  creates: [jobs.batch]

# Its podSets and mayRestart are read from the JobSet that its runtime gives it.
- apiVersion: trainer.kubeflow.org/v1alpha1
  kind: TrainJob
  plural: trainjobs
  suspend: spec.suspend
  podSets: *replicated-jobs
  jobNameLabel: jobset.sigs.k8s.io/jobset-name
  succeeded: {condition: Complete}
  failed: {condition: Failed}
  active: {field: status.jobsStatus.*.active}
  replicaStatuses: status.jobsStatus
  mayRestart: {field: spec.failurePolicy}
  activeDeadlineSeconds: spec.activeDeadlineSeconds
  frozen: [spec.runtimeRef, spec.trainer, spec.runtimePatches]
  creates: [jobsets.jobset.x-k8s.io]

- &kubeflow
  apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  plural: pytorchjobs
  suspend: spec.runPolicy.suspend
  podSets:
    - &replica-specs
      path: spec.pytorchReplicaSpecs.*
      podTemplate: template
      replicas: replicas
      podIndexLabel: training.kubeflow.org/replica-index
  jobNameLabel: training.kubeflow.org/job-name
  succeeded: {condition: Succeeded}
  failed: {condition: Failed}
  active: {field: status.replicaStatuses.*.active}
  ready: {condition: Running}
  priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
  activeDeadlineSeconds: spec.runPolicy.activeDeadlineSeconds

- <<: *kubeflow
  kind: TFJob
  plural: tfjobs
  podSets: [{<<: *replica-specs, path: spec.tfReplicaSpecs.*}]

- <<: *kubeflow
  kind: XGBoostJob
  plural: xgboostjobs
  podSets: [{<<: *replica-specs, path: spec.xgbReplicaSpecs.*}]

- <<: *kubeflow
  kind: PaddleJob
  plural: paddlejobs
  podSets: [{<<: *replica-specs, path: spec.paddleReplicaSpecs.*}]

- <<: *kubeflow
  kind: JAXJob
  plural: jaxjobs
  podSets: [{<<: *replica-specs, path: spec.jaxReplicaSpecs.*}]

- <<: *kubeflow
  apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  plural: mpijobs
  podSets:
    - {<<: *replica-specs, path: spec.mpiReplicaSpecs.Launcher}
    - <<: *replica-specs
      path: spec.mpiReplicaSpecs.Worker
      podIndexStartsAtOne: {field: spec.runLauncherAsWorker}
  creates: [jobs.batch]
