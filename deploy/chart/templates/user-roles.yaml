{{- /*
Roles for people. The chart binds none of them. They also cover a disabled controller's kinds, which
another operator may serve. Each set of rules takes kinds (from controllers.yaml) and verbs.
*/}}

{{- define "batchyard.rules" }}
  {{- range $group, $plurals := .kinds }}
  - {apiGroups: [{{ $group }}], resources: {{ toJson $plurals }}, verbs: {{ $.verbs }}}
  {{- end }}
{{- end }}

{{- define "batchyard.jobRules" }}
  {{- include "batchyard.rules" (dict "kinds" .kinds.jobs "verbs" .verbs) }}
  - {apiGroups: [""], resources: [events, pods, pods/log], verbs: [get, list, watch]}
{{- end }}

{{- define "batchyard.workloadRules" }}
  {{- include "batchyard.rules" (dict "kinds" .kinds.namespacedQuota "verbs" .verbs) }}
{{- end }}

{{- define "batchyard.queueRules" }}
  {{- include "batchyard.rules" (dict "kinds" .kinds.clusterQuota "verbs" .verbs) }}
  {{- /* `batchyard queues` and `explain` evaluate a Workload as admission does, so they read these. */}}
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

{{- $kinds := (.Files.Get "controllers.yaml" | fromYaml).kinds }}
{{- range .Values.jobKinds }}
{{- $group := dir .apiVersion }}
{{- $_ := set $kinds.jobs $group (append (get $kinds.jobs $group | default list) .plural | uniq) }}
{{- end }}
{{- $read := dict "kinds" $kinds "verbs" "[get, list, watch]" }}
{{- $write := dict "kinds" $kinds "verbs" "[get, list, watch, create, update, patch, delete, deletecollection]" }}

{{- include "batchyard.userRole" (dict "root" . "name" "viewer" "joins" "view") }}
{{- include "batchyard.jobRules" $read }}
{{- include "batchyard.workloadRules" $read }}

{{- /* Whoever can write a Workload can ask for less quota than their job uses. */}}
{{- include "batchyard.userRole" (dict "root" . "name" "author" "joins" "edit") }}
{{- include "batchyard.jobRules" $write }}
{{- include "batchyard.workloadRules" $read }}

{{- include "batchyard.userRole" (dict "root" . "name" "queue-viewer") }}
{{- include "batchyard.queueRules" $read }}
{{- include "batchyard.workloadRules" $read }}

{{- include "batchyard.userRole" (dict "root" . "name" "admin") }}
{{- include "batchyard.jobRules" $write }}
{{- include "batchyard.workloadRules" $write }}
{{- include "batchyard.queueRules" $write }}
