# Written by `python -m batchyard.install.rbac`. Change batchyard/install/rbac.py instead.
install:
  '@cluster':
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, create, patch]
    resourceNames: [jobs.batch.volcano.sh, commands.bus.volcano.sh, queues.scheduling.volcano.sh,
      cronjobs.batch.volcano.sh, rayclusters.ray.io, rayjobs.ray.io, raycronjobs.ray.io, resourceflavors.kueue.x-k8s.io,
      cohorts.kueue.x-k8s.io, clusterqueues.kueue.x-k8s.io, localqueues.kueue.x-k8s.io, workloadpriorityclasses.kueue.x-k8s.io,
      admissionchecks.kueue.x-k8s.io, workloads.kueue.x-k8s.io]
    why: installs them
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [create, patch]
    resourceNames: [batchyard-system]
    why: holds batchyard's records
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [get, create, patch, delete]
    resourceNames: [batchyard-suspend-queued-jobs]
    why: suspends a queued Job at birth
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, create, patch, delete]
    resourceNames: [batchyard-guard-queued-jobs]
    why: keeps a queued Job from starting early
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies]
    verbs: [list]
    why: finds out if they are served
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, cohorts, resourceflavors, workloadpriorityclasses]
    verbs: [list]
    why: waits until they are served
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list]
    why: waits until they are served
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs, jobs]
    verbs: [list]
    why: waits until they are served
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [list]
    why: waits until they are served
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [list]
    why: waits until they are served
  - apiGroups: [ray.io]
    resources: [rayclusters, raycronjobs, rayjobs]
    verbs: [list]
    why: waits until they are served
  '@served':
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create]
    why: tries the policies, with a dry run
watch:
  '@cluster':
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, cohorts, resourceflavors, workloadpriorityclasses]
    verbs: [list, watch]
    why: follows the queues' set-up
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
    why: follows the queues' set-up
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
    why: a ClusterQueue selects them by label
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
    why: their overhead counts as quota
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
    resourceNames: [jobs.batch.volcano.sh, commands.bus.volcano.sh, queues.scheduling.volcano.sh,
      cronjobs.batch.volcano.sh, rayclusters.ray.io, rayjobs.ray.io, raycronjobs.ray.io, resourceflavors.kueue.x-k8s.io,
      cohorts.kueue.x-k8s.io, clusterqueues.kueue.x-k8s.io, localqueues.kueue.x-k8s.io, workloadpriorityclasses.kueue.x-k8s.io,
      admissionchecks.kueue.x-k8s.io, workloads.kueue.x-k8s.io]
    why: checks that they are ours
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
    why: quota that is held in any namespace counts
  '@served':
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
    why: follows jobs and their quota
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [list, watch]
    why: follows jobs and their quota
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [list, watch]
    why: follows jobs and their quota
  - apiGroups: [ray.io]
    resources: [rayclusters, raycronjobs, rayjobs]
    verbs: [list, watch]
    why: follows jobs and their quota
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
    why: follows queued Jobs and Ray's submitters
  - apiGroups: ['']
    resources: [pods, services]
    verbs: [list, watch]
    why: follows what jobs own
  - apiGroups: ['']
    resources: [limitranges]
    verbs: [list, watch]
    why: their defaults count as quota
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
    why: reports an object that it cannot read
worker:
  '@cluster':
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, resourceflavors]
    verbs: [get, create, patch]
    why: sets their finalizers, and makes them for Volcano's Queues
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status]
    verbs: [update]
    why: writes their status
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloadpriorityclasses]
    verbs: [get]
    why: reads a job's priority
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list]
    why: reads a job's priority
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get]
    why: confirms one before it acts
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [update]
    why: writes their status
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/finalizers]
    verbs: [update]
    why: an owner reference that blocks its owner's deletion needs it
  '@served':
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, create, patch, delete]
    why: runs jobs and Ray clusters
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
    why: keeps the end of a failed pod's log
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
    why: tells users what happened
  - apiGroups: ['']
    resources: [configmaps, secrets, services]
    verbs: [get, create, patch, delete]
    why: the svc, ssh and ray plugins, and a Ray cluster's address and token
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, delete]
    why: the svc plugin
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [get, create]
    why: a Volcano Job's volumes
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, create, patch, delete]
    why: for Volcano's scheduler
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, create, patch, delete]
    why: schedules make them, TTLs end them
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs]
    verbs: [get]
    why: confirms one before it acts
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/status, jobs/status]
    verbs: [update]
    why: writes their status
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/finalizers, jobs/finalizers]
    verbs: [update]
    why: an owner reference that blocks its owner's deletion needs it
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [delete]
    why: removes one that was carried out
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, patch, delete]
    why: queued Jobs, and Ray's submitters
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
    why: clears a stopped Job's start time
  - apiGroups: [batch]
    resources: [jobs/finalizers]
    verbs: [update]
    why: an owner reference that blocks its owner's deletion needs it
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, create, patch, delete]
    why: asks for quota, and returns it
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [update, patch]
    why: admits, evicts and finishes them
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get, create]
    why: finds `default`, makes them for Queues
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues/status]
    verbs: [update]
    why: writes their status
  - apiGroups: [ray.io]
    resources: [rayclusters]
    verbs: [get, list, create, patch, delete]
    why: RayJobs make and end them
  - apiGroups: [ray.io]
    resources: [rayjobs]
    verbs: [get, create, patch, delete]
    why: schedules make and end them
  - apiGroups: [ray.io]
    resources: [raycronjobs]
    verbs: [get]
    why: confirms one before it acts
  - apiGroups: [ray.io]
    resources: [rayclusters/status, raycronjobs/status, rayjobs/status]
    verbs: [update]
    why: writes their status
  - apiGroups: [ray.io]
    resources: [rayclusters/finalizers, raycronjobs/finalizers, rayjobs/finalizers]
    verbs: [update]
    why: an owner reference that blocks its owner's deletion needs it
  - apiGroups: ['']
    resources: [services/proxy]
    verbs: [get, create]
    why: submits and follows jobs on Ray's dashboard
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [get, create]
    why: the account of Ray's autoscaler
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, create]
    why: the rights of Ray's autoscaler
  - apiGroups: ['']
    resources: [pods]
    verbs: [watch]
    why: only to grant it to Ray's autoscaler
  - apiGroups: ['']
    resources: [pods/resize]
    verbs: [patch]
    why: only to grant it to Ray's autoscaler
  batchyard-system:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, patch]
    resourceNames: [batchyard-admission]
    why: records admissions
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
    why: makes that record; RBAC cannot limit this by name
  default:
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
    why: a ClusterQueue's or Queue's Events go here
