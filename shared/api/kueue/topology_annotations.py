"""The labels and annotations with which jobs and their pods ask for a place in a Topology."""

from shared.api.kueue.common import GROUP

# On a pod template.
POD_SET_REQUIRED = f"{GROUP}/podset-required-topology"
POD_SET_PREFERRED = f"{GROUP}/podset-preferred-topology"
POD_SET_UNCONSTRAINED = f"{GROUP}/podset-unconstrained-topology"
POD_SET_GROUP = f"{GROUP}/podset-group-name"
SLICE_REQUIRED = f"{GROUP}/podset-slice-required-topology"
SLICE_SIZE = f"{GROUP}/podset-slice-size"
SLICE_CONSTRAINTS = f"{GROUP}/podset-slice-required-topology-constraints"
POD_INDEX_OFFSET = f"{GROUP}/pod-index-offset"
"""The index of the pod whose rank is 0."""

# On a job, and copied to its Workloads. Each names a level, and is for all the job's pods together.
JOB_REQUIRED = "batchyard.io/required-topology"
JOB_PREFERRED = "batchyard.io/preferred-topology"

# On a Workload.
TOPOLOGY_OPTIONAL = "batchyard.io/topology-optional"
"""A flavor without a Topology admits it by quota alone, whatever it asks for."""
RANKS = "batchyard.io/ranks"
"""The pods that its assignment has places for, if it covers only some of them."""
EXTENDS = "batchyard.io/extends"
"""The uid of the job that it adds pods to, whose required domains it must share."""

# On an admitted pod.
TOPOLOGY_GATE = f"{GROUP}/topology"
POD_SET_LABEL = f"{GROUP}/podset"
WORKLOAD_ANNOTATION = f"{GROUP}/workload"
