{{- /* Roles for people. The chart binds none of them. */}}

{{- define "batchyard.jobRules" }}
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs, jobs], verbs: {{ . }}}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: {{ . }}}
  - {apiGroups: [ray.io], resources: [rayclusters, raycronjobs, rayjobs], verbs: {{ . }}}
  - {apiGroups: [batch], resources: [jobs], verbs: {{ . }}}
  - {apiGroups: [""], resources: [events, pods, pods/log], verbs: [get, list, watch]}
{{- end }}

{{- define "batchyard.ticketRules" }}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues, workloads], verbs: {{ . }}}
{{- end }}

{{- define "batchyard.queueRules" }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, cohorts, resourceflavors, workloadpriorityclasses]
    verbs: {{ . }}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: {{ . }}}
  {{- /* `batchyard queues` and `explain` judge a Workload as admission does, from these too. */}}
  - {apiGroups: [""], resources: [limitranges, namespaces], verbs: [get, list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list, watch]}
{{- end }}

{{- define "batchyard.userRole" }}
{{- $labels := dict }}
{{- if and .joins .root.Values.userRoles.aggregate }}
{{- $_ := set $labels (print "rbac.authorization.k8s.io/aggregate-to-" .joins) "true" }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "batchyard.metadata" (dict "root" .root "component" .name "clusterWide" true "labels" $labels) }}
rules:
{{- end }}

{{- $read := "[get, list, watch]" }}
{{- $write := "[get, list, watch, create, update, patch, delete, deletecollection]" }}

{{- include "batchyard.userRole" (dict "root" . "name" "viewer" "joins" "view") }}
{{- include "batchyard.jobRules" $read }}
{{- include "batchyard.ticketRules" $read }}

{{- /* Whoever can write a Workload can ask for less quota than their job uses. */}}
{{- include "batchyard.userRole" (dict "root" . "name" "author" "joins" "edit") }}
{{- include "batchyard.jobRules" $write }}
{{- include "batchyard.ticketRules" $read }}

{{- include "batchyard.userRole" (dict "root" . "name" "queue-viewer") }}
{{- include "batchyard.queueRules" $read }}
{{- include "batchyard.ticketRules" $read }}

{{- include "batchyard.userRole" (dict "root" . "name" "admin") }}
{{- include "batchyard.jobRules" $write }}
{{- include "batchyard.ticketRules" $write }}
{{- include "batchyard.queueRules" $write }}
