# Written by `python -m deploy.update_chart` from shared/api/registrations.py.
queues: [jobs, batch, cronjobs, rayclusters, rayjobs, raycronjobs, quota, volcano-queues, ticks]
partOf:
  pods: batch
  deployments: batch
  statefulsets: batch
  leaderworkersets: batch
  ungater: quota
kinds:
  jobs:
    batch: [jobs]
    batch.volcano.sh: [cronjobs, jobs]
    bus.volcano.sh: [commands]
    jobset.x-k8s.io: [jobsets]
    kubeflow.org: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    ray.io: [rayclusters, raycronjobs, rayjobs]
    trainer.kubeflow.org: [trainjobs]
  namespacedQuota:
    kueue.x-k8s.io: [localqueues, workloads]
    scheduling.volcano.sh: [podgroups]
  clusterQuota:
    kueue.x-k8s.io: [admissionchecks, clusterqueues, cohorts, resourceflavors, topologies, workloadpriorityclasses]
    scheduling.volcano.sh: [queues]
rules:
  worker:
    '@served':
    - {why: tells users what happened, apiGroups: [''], resources: [events], verbs: [create]}
    - {controller: jobs, why: confirms that it is current before acting on it, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get]}
    - {controller: jobs, why: writes its status, apiGroups: [batch.volcano.sh], resources: [jobs/status], verbs: [update]}
    - {controller: jobs, why: sets blockOwnerDeletion on what it owns, apiGroups: [batch.volcano.sh], resources: [jobs/finalizers], verbs: [update]}
    - {controller: jobs, why: 'fails such a pod, if it is safe to delete by force', apiGroups: [''], resources: [pods/status], verbs: [patch]}
    - {controller: jobs, why: puts back a queue label that was removed, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [patch]}
    - {controller: jobs, why: ttlSecondsAfterFinished, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [delete]}
    - {controller: jobs, why: removes one that was carried out, apiGroups: [bus.volcano.sh], resources: [commands], verbs: [delete]}
    - {controller: jobs, why: runs jobs, apiGroups: [''], resources: [pods], verbs: [get, list, create, patch, delete]}
    - {controller: jobs, why: keeps the end of a failed pod's log, apiGroups: [''], resources: [pods/log], verbs: [get]}
    - {controller: jobs, why: the svc plugin, apiGroups: [''], resources: [configmaps], verbs: [get, create, patch, delete]}
    - {controller: jobs, why: the svc plugin, apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
    - {controller: jobs, why: the svc and ray plugins, apiGroups: [''], resources: [services], verbs: [get, create, patch, delete]}
    - {controller: jobs, why: the ssh plugin, apiGroups: [''], resources: [secrets], verbs: [get, create, patch, delete]}
    - {controller: jobs, why: a job's volumes, apiGroups: [''], resources: [persistentvolumeclaims], verbs: [get, create]}
    - {controller: jobs, why: Volcano's scheduler, apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, patch, delete]}
    - {controller: batch, why: clears a stopped Job's start time, apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
    - {controller: batch, why: finds a TrainJob's pods, apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes], verbs: [get]}
    - {controller: batch, why: confirms that a job's pods are gone before returning its quota, apiGroups: [''], resources: [pods], verbs: [list]}
    - {controller: batch, why: evicts the pods that a deleted job has left running, apiGroups: [''], resources: [pods], verbs: [delete]}
    - {controller: batch, why: 'fails such a pod, if it is safe to delete by force', apiGroups: [''], resources: [pods/status], verbs: [patch]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [batch], resources: [jobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [batch], resources: [jobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [jobset.x-k8s.io], resources: [jobsets/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [trainer.kubeflow.org], resources: [trainjobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [kubeflow.org], resources: [pytorchjobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [kubeflow.org], resources: [tfjobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [kubeflow.org], resources: [tfjobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [kubeflow.org], resources: [xgboostjobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [kubeflow.org], resources: [xgboostjobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [kubeflow.org], resources: [paddlejobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [kubeflow.org], resources: [paddlejobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [kubeflow.org], resources: [jaxjobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [kubeflow.org], resources: [jaxjobs/finalizers], verbs: [update]}
    - {controller: batch, why: suspends and resumes those that are queued, apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [get, patch]}
    - {controller: batch, why: sets blockOwnerDeletion, apiGroups: [kubeflow.org], resources: [mpijobs/finalizers], verbs: [update]}
    - {controller: cronjobs, why: confirms that it is current before acting on it, apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [get]}
    - {controller: cronjobs, why: writes its status, apiGroups: [batch.volcano.sh], resources: [cronjobs/status], verbs: [update]}
    - {controller: cronjobs, why: sets blockOwnerDeletion on what it owns, apiGroups: [batch.volcano.sh], resources: [cronjobs/finalizers], verbs: [update]}
    - {controller: cronjobs, why: starts and adopts runs, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [create, patch]}
    - {controller: rayclusters, why: confirms that it is current before acting on it, apiGroups: [ray.io], resources: [rayclusters], verbs: [get]}
    - {controller: rayclusters, why: writes its status, apiGroups: [ray.io], resources: [rayclusters/status], verbs: [update]}
    - {controller: rayclusters, why: sets blockOwnerDeletion on what it owns, apiGroups: [ray.io], resources: [rayclusters/finalizers], verbs: [update]}
    - {controller: rayclusters, why: resumes one that is admitted, apiGroups: [ray.io], resources: [rayclusters], verbs: [patch]}
    - {controller: rayclusters, why: checks what a cluster's job has been charged for, apiGroups: [ray.io], resources: [rayjobs], verbs: [get]}
    - {controller: rayclusters, why: 'fails such a pod, if it is safe to delete by force', apiGroups: [''], resources: [pods/status], verbs: [patch]}
    - {controller: rayclusters, why: runs Ray clusters, apiGroups: [''], resources: [pods], verbs: [get, list, create, patch, delete]}
    - {controller: rayclusters, why: a cluster's address, apiGroups: [''], resources: [services], verbs: [get, create, patch, delete]}
    - {controller: rayclusters, why: a cluster's token, apiGroups: [''], resources: [secrets], verbs: [get, create]}
    - {controller: rayclusters, why: for Ray's autoscaler, apiGroups: [''], resources: [serviceaccounts], verbs: [get, create]}
    - {controller: rayclusters, why: for Ray's autoscaler, apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [get, create]}
    - {controller: rayclusters, why: for Ray's autoscaler, apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get, create]}
    - {controller: rayclusters, why: only to grant it to Ray's autoscaler, apiGroups: [''], resources: [pods], verbs: [watch]}
    - {controller: rayclusters, why: only to grant it to Ray's autoscaler, apiGroups: [''], resources: [pods/resize], verbs: [patch]}
    - {controller: rayjobs, why: confirms that it is current before acting on it, apiGroups: [ray.io], resources: [rayjobs], verbs: [get]}
    - {controller: rayjobs, why: writes its status, apiGroups: [ray.io], resources: [rayjobs/status], verbs: [update]}
    - {controller: rayjobs, why: sets blockOwnerDeletion on what it owns, apiGroups: [ray.io], resources: [rayjobs/finalizers], verbs: [update]}
    - {controller: rayjobs, why: its finalizer and its deletion policy, apiGroups: [ray.io], resources: [rayjobs], verbs: [patch, delete]}
    - {controller: rayjobs, why: a job's own cluster, apiGroups: [ray.io], resources: [rayclusters], verbs: [list, create, delete]}
    - {controller: rayjobs, why: a job's submitter, apiGroups: [batch], resources: [jobs], verbs: [get, create, patch, delete]}
    - {controller: rayjobs, why: submits and follows jobs on Ray's dashboard, apiGroups: [''], resources: [services/proxy], verbs: [get, create]}
    - {controller: raycronjobs, why: confirms that it is current before acting on it, apiGroups: [ray.io], resources: [raycronjobs], verbs: [get]}
    - {controller: raycronjobs, why: writes its status, apiGroups: [ray.io], resources: [raycronjobs/status], verbs: [update]}
    - {controller: raycronjobs, why: sets blockOwnerDeletion on what it owns, apiGroups: [ray.io], resources: [raycronjobs/finalizers], verbs: [update]}
    - {controller: raycronjobs, why: starts runs, apiGroups: [ray.io], resources: [rayjobs], verbs: [create]}
    - {controller: pods, why: 'lifts an admitted pod''s gate, and evicts it', apiGroups: [''], resources: [pods], verbs: [get, patch, delete]}
    - {controller: pods, why: says why a pod was evicted, apiGroups: [''], resources: [pods/status], verbs: [patch]}
    - {controller: pods, why: finds a pod's owner, apiGroups: [apps], resources: [replicasets], verbs: [get]}
    - {controller: pods, why: finds a pod's owner, apiGroups: [apps], resources: [deployments], verbs: [get]}
    - {controller: pods, why: 'finds a pod''s owner, and its number of replicas', apiGroups: [apps], resources: [statefulsets], verbs: [get]}
    - {controller: pods, why: 'finds a pod''s owner, and its number of replicas', apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
    - {controller: deployments, why: marks the template of one that ran before, apiGroups: [apps], resources: [deployments], verbs: [patch]}
    - {controller: deployments, why: 'gives them the same marks, so that no pod is replaced', apiGroups: [apps], resources: [replicasets], verbs: [list, patch]}
    - {controller: statefulsets, why: marks the template of one that ran before, apiGroups: [apps], resources: [statefulsets], verbs: [patch]}
    - {controller: leaderworkersets, why: marks the template of one that ran before, apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [patch]}
    - {controller: quota, why: 'admits, evicts and finishes them', apiGroups: [kueue.x-k8s.io], resources: [workloads/status], verbs: [update, patch]}
    - {controller: quota, why: writes its status, apiGroups: [kueue.x-k8s.io], resources: [localqueues/status], verbs: [update]}
    - {controller: quota, why: asks for and returns quota, apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get, list, create, patch, delete]}
    - {controller: ungater, why: gives a gated pod the node that admission chose for it, apiGroups: [''], resources: [pods], verbs: [list, patch]}
    - {controller: ungater, why: removes a pod whose node was replaced, apiGroups: [''], resources: [pods], verbs: [delete]}
    - {controller: ungater, why: tells its job that such a pod was not at fault, apiGroups: [''], resources: [pods/status], verbs: [patch]}
    - {controller: volcano-queues, why: 'finds `default`, and makes them for Queues', apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [get, create]}
    - {controller: volcano-queues, why: shows queued jobs to vcctl, apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, patch]}
    '@cluster':
    - {controller: jobs, why: checks that a stuck pod's node is unreachable, apiGroups: [''], resources: [nodes], verbs: [get]}
    - {controller: batch, why: finds a TrainJob's pods, apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes], verbs: [get]}
    - {controller: batch, why: checks that a stuck pod's node is unreachable, apiGroups: [''], resources: [nodes], verbs: [get]}
    - {controller: rayclusters, why: checks that a stuck pod's node is unreachable, apiGroups: [''], resources: [nodes], verbs: [get]}
    - {controller: quota, why: sets its finalizer, apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [patch]}
    - {controller: quota, why: sets its finalizer, apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [patch]}
    - {controller: quota, why: sets its finalizer, apiGroups: [kueue.x-k8s.io], resources: [admissionchecks], verbs: [patch]}
    - {controller: quota, why: sets its finalizer, apiGroups: [kueue.x-k8s.io], resources: [topologies], verbs: [patch]}
    - {controller: quota, why: writes its status, apiGroups: [kueue.x-k8s.io], resources: [clusterqueues/status], verbs: [update]}
    - {controller: quota, why: writes its status, apiGroups: [kueue.x-k8s.io], resources: [cohorts/status], verbs: [update]}
    - {controller: quota, why: gives pods its node selector, apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [get]}
    - {controller: quota, why: reads a job's priority, apiGroups: [kueue.x-k8s.io], resources: [workloadpriorityclasses], verbs: [get]}
    - {controller: quota, why: reads a job's priority, apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list]}
    - {controller: volcano-queues, why: confirms that it is current before acting on it, apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get]}
    - {controller: volcano-queues, why: writes its status, apiGroups: [scheduling.volcano.sh], resources: [queues/status], verbs: [update]}
    - {controller: volcano-queues, why: sets blockOwnerDeletion on what it owns, apiGroups: [scheduling.volcano.sh], resources: [queues/finalizers], verbs: [update]}
    - {controller: volcano-queues, why: makes one for each Queue, apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [get, create]}
    - {controller: volcano-queues, why: makes one for all Queues, apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [create]}
    default:
    - {controller: quota, why: Events of cluster-scoped objects go here, apiGroups: [''], resources: [events], verbs: [create]}
    batchyard-system:
    - {controller: quota, why: says what is wrong with its record, apiGroups: [''], resources: [events], verbs: [create]}
    - {controller: quota, why: its record, apiGroups: [''], resources: [configmaps], verbs: [get, patch], resourceNames: [batchyard-admission]}
    - {controller: quota, why: its record; create has no name to limit, apiGroups: [''], resources: [configmaps], verbs: [create]}
  watch:
    '@served':
    - {why: reports an object that it cannot read, apiGroups: [''], resources: [events], verbs: [create]}
    - {controller: jobs, why: the stream jobs/jobs, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
    - {controller: jobs, why: the stream jobs/pods, apiGroups: [''], resources: [pods], verbs: [list, watch]}
    - {controller: jobs, why: the stream jobs/commands, apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/jobs, apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/jobsets.jobset.x-k8s.io, apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/trainjobs.trainer.kubeflow.org, apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/pytorchjobs.kubeflow.org, apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/tfjobs.kubeflow.org, apiGroups: [kubeflow.org], resources: [tfjobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/xgboostjobs.kubeflow.org, apiGroups: [kubeflow.org], resources: [xgboostjobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/paddlejobs.kubeflow.org, apiGroups: [kubeflow.org], resources: [paddlejobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/jaxjobs.kubeflow.org, apiGroups: [kubeflow.org], resources: [jaxjobs], verbs: [list, watch]}
    - {controller: batch, why: the stream batch/mpijobs.kubeflow.org, apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [list, watch]}
    - {controller: cronjobs, why: the stream cronjobs/crons, apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [list, watch]}
    - {controller: cronjobs, why: the stream cronjobs/jobs, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
    - {controller: rayclusters, why: the stream rayclusters/clusters, apiGroups: [ray.io], resources: [rayclusters], verbs: [list, watch]}
    - {controller: rayclusters, why: the stream rayclusters/pods, apiGroups: [''], resources: [pods], verbs: [list, watch]}
    - {controller: rayclusters, why: the stream rayclusters/services, apiGroups: [''], resources: [services], verbs: [list, watch]}
    - {controller: rayjobs, why: the stream rayjobs/jobs, apiGroups: [ray.io], resources: [rayjobs], verbs: [list, watch]}
    - {controller: rayjobs, why: the stream rayjobs/clusters, apiGroups: [ray.io], resources: [rayclusters], verbs: [list, watch]}
    - {controller: rayjobs, why: the stream rayjobs/submitters, apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
    - {controller: rayjobs, why: the stream rayjobs/pods, apiGroups: [''], resources: [pods], verbs: [list, watch]}
    - {controller: raycronjobs, why: the stream raycronjobs/crons, apiGroups: [ray.io], resources: [raycronjobs], verbs: [list, watch]}
    - {controller: raycronjobs, why: the stream raycronjobs/jobs, apiGroups: [ray.io], resources: [rayjobs], verbs: [list, watch]}
    - {controller: pods, why: the stream pods/pods, apiGroups: [''], resources: [pods], verbs: [list, watch]}
    - {controller: deployments, why: the stream deployments/deployments, apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
    - {controller: statefulsets, why: the stream statefulsets/statefulsets, apiGroups: [apps], resources: [statefulsets], verbs: [list, watch]}
    - {controller: leaderworkersets, why: the stream leaderworkersets/leaderworkersets, apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/localqueues, apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/limitranges, apiGroups: [''], resources: [limitranges], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/pods, apiGroups: [''], resources: [pods], verbs: [list, watch]}
    - {controller: ungater, why: the stream ungater/pods, apiGroups: [''], resources: [pods], verbs: [list, watch]}
    - {controller: volcano-queues, why: the stream volcano-queues/localqueues, apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
    - {controller: volcano-queues, why: the stream volcano-queues/commands, apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch]}
    '@cluster':
    - {controller: jobs, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [jobs.batch.volcano.sh]}
    - {controller: jobs, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [commands.bus.volcano.sh]}
    - {controller: cronjobs, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [cronjobs.batch.volcano.sh]}
    - {controller: rayclusters, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [rayclusters.ray.io]}
    - {controller: rayjobs, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [rayjobs.ray.io]}
    - {controller: raycronjobs, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [raycronjobs.ray.io]}
    - {controller: quota, why: the stream quota/workloads, apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/clusterqueues, apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/cohorts, apiGroups: [kueue.x-k8s.io], resources: [cohorts], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/resourceflavors, apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/admissionchecks, apiGroups: [kueue.x-k8s.io], resources: [admissionchecks], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/workloadpriorityclasses, apiGroups: [kueue.x-k8s.io], resources: [workloadpriorityclasses], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/runtimeclasses, apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/topologies, apiGroups: [kueue.x-k8s.io], resources: [topologies], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/namespaces, apiGroups: [''], resources: [namespaces], verbs: [list, watch]}
    - {controller: quota, why: the stream quota/nodes, apiGroups: [''], resources: [nodes], verbs: [list, watch]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [resourceflavors.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [cohorts.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [clusterqueues.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [localqueues.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [workloadpriorityclasses.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [admissionchecks.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [workloads.kueue.x-k8s.io]}
    - {controller: quota, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [topologies.kueue.x-k8s.io]}
    - {controller: volcano-queues, why: the stream volcano-queues/queues, apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [list, watch]}
    - {controller: volcano-queues, why: the stream volcano-queues/clusterqueues, apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, watch]}
    - {controller: volcano-queues, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [queues.scheduling.volcano.sh]}
    - {controller: volcano-queues, why: checks that it is ours, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [podgroups.scheduling.volcano.sh]}
  install:
    '@cluster':
    - {why: holds our records, apiGroups: [''], resources: [namespaces], verbs: [create, patch], resourceNames: [batchyard-system]}
    - {why: finds out whether they are served, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [list]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-suspend-queued-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-suspend-queued-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-warn-of-unsuspended-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-warn-of-unsuspended-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-guard-child-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-guard-child-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-guard-queued-jobs]}
    - {why: removes it if batch is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-guard-queued-jobs]}
    - {why: removes it if pods is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-gate-queued-pods]}
    - {why: removes it if pods is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-gate-queued-pods]}
    - {why: removes it if pods is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-guard-queued-pods]}
    - {why: removes it if pods is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-guard-queued-pods]}
    - {why: removes it if pods is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-warn-of-ungated-pods]}
    - {why: removes it if pods is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-warn-of-ungated-pods]}
    - {why: removes it if deployments is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-mark-queued-deployments]}
    - {why: removes it if deployments is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-mark-queued-deployments]}
    - {why: removes it if deployments is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-guard-queued-deployments]}
    - {why: removes it if deployments is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-guard-queued-deployments]}
    - {why: removes it if deployments is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-warn-of-unqueued-deployments]}
    - {why: removes it if deployments is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-warn-of-unqueued-deployments]}
    - {why: removes it if statefulsets is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-mark-queued-statefulsets]}
    - {why: removes it if statefulsets is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-mark-queued-statefulsets]}
    - {why: removes it if statefulsets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-guard-queued-statefulsets]}
    - {why: removes it if statefulsets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-guard-queued-statefulsets]}
    - {why: removes it if statefulsets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-warn-of-unqueued-statefulsets]}
    - {why: removes it if statefulsets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-warn-of-unqueued-statefulsets]}
    - {why: removes it if leaderworkersets is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-mark-queued-leaderworkersets]}
    - {why: removes it if leaderworkersets is off, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-mark-queued-leaderworkersets]}
    - {why: removes it if leaderworkersets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-guard-queued-leaderworkersets]}
    - {why: removes it if leaderworkersets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-guard-queued-leaderworkersets]}
    - {why: removes it if leaderworkersets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-warn-of-unqueued-leaderworkersets]}
    - {why: removes it if leaderworkersets is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-warn-of-unqueued-leaderworkersets]}
    - {why: removes it if quota is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-validate-queues]}
    - {why: removes it if quota is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-validate-queues]}
    - {why: removes it if quota is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [get, delete], resourceNames: [batchyard-validate-workloads]}
    - {why: removes it if quota is off, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get, delete], resourceNames: [batchyard-validate-workloads]}
    - {controller: jobs, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [jobs.batch.volcano.sh]}
    - {controller: jobs, why: waits until it is served, apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list]}
    - {controller: jobs, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [commands.bus.volcano.sh]}
    - {controller: jobs, why: waits until it is served, apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-suspend-queued-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-suspend-queued-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-warn-of-unsuspended-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-warn-of-unsuspended-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-guard-child-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-guard-child-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-guard-queued-jobs]}
    - {controller: batch, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-guard-queued-jobs]}
    - {controller: cronjobs, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [cronjobs.batch.volcano.sh]}
    - {controller: cronjobs, why: waits until it is served, apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [list]}
    - {controller: rayclusters, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [rayclusters.ray.io]}
    - {controller: rayclusters, why: waits until it is served, apiGroups: [ray.io], resources: [rayclusters], verbs: [list]}
    - {controller: rayjobs, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [rayjobs.ray.io]}
    - {controller: rayjobs, why: waits until it is served, apiGroups: [ray.io], resources: [rayjobs], verbs: [list]}
    - {controller: raycronjobs, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [raycronjobs.ray.io]}
    - {controller: raycronjobs, why: waits until it is served, apiGroups: [ray.io], resources: [raycronjobs], verbs: [list]}
    - {controller: pods, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-gate-queued-pods]}
    - {controller: pods, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-gate-queued-pods]}
    - {controller: pods, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-guard-queued-pods]}
    - {controller: pods, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-guard-queued-pods]}
    - {controller: pods, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-warn-of-ungated-pods]}
    - {controller: pods, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-warn-of-ungated-pods]}
    - {controller: deployments, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-mark-queued-deployments]}
    - {controller: deployments, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-mark-queued-deployments]}
    - {controller: deployments, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-guard-queued-deployments]}
    - {controller: deployments, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-guard-queued-deployments]}
    - {controller: deployments, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-warn-of-unqueued-deployments]}
    - {controller: deployments, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-warn-of-unqueued-deployments]}
    - {controller: statefulsets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-mark-queued-statefulsets]}
    - {controller: statefulsets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-mark-queued-statefulsets]}
    - {controller: statefulsets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-guard-queued-statefulsets]}
    - {controller: statefulsets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-guard-queued-statefulsets]}
    - {controller: statefulsets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-warn-of-unqueued-statefulsets]}
    - {controller: statefulsets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-warn-of-unqueued-statefulsets]}
    - {controller: leaderworkersets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-mark-queued-leaderworkersets]}
    - {controller: leaderworkersets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-mark-queued-leaderworkersets]}
    - {controller: leaderworkersets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-guard-queued-leaderworkersets]}
    - {controller: leaderworkersets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-guard-queued-leaderworkersets]}
    - {controller: leaderworkersets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-warn-of-unqueued-leaderworkersets]}
    - {controller: leaderworkersets, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-warn-of-unqueued-leaderworkersets]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [resourceflavors.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [cohorts.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [cohorts], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [clusterqueues.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [localqueues.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [workloadpriorityclasses.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [workloadpriorityclasses], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [admissionchecks.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [admissionchecks], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [workloads.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [topologies.kueue.x-k8s.io]}
    - {controller: quota, why: waits until it is served, apiGroups: [kueue.x-k8s.io], resources: [topologies], verbs: [list]}
    - {controller: quota, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-validate-queues]}
    - {controller: quota, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-validate-queues]}
    - {controller: quota, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies], verbs: [create, patch], resourceNames: [batchyard-validate-workloads]}
    - {controller: quota, why: installs it, apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [create, patch], resourceNames: [batchyard-validate-workloads]}
    - {controller: volcano-queues, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [queues.scheduling.volcano.sh]}
    - {controller: volcano-queues, why: waits until it is served, apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [list]}
    - {controller: volcano-queues, why: installs it, apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, create, patch], resourceNames: [podgroups.scheduling.volcano.sh]}
    - {controller: volcano-queues, why: waits until it is served, apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [list]}
    '@served':
    - {controller: batch, why: tries the policies in a dry run, apiGroups: [batch], resources: [jobs], verbs: [create]}
