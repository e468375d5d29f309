{{- /* An account for each process that calls the API server, with the enabled controllers' rules. */}}

{{- define "batchyard.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .clusterWide }}Cluster{{ end }}RoleBinding
{{ include "batchyard.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .roleKind }}
  name: {{ include "batchyard.name" .root }}-{{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "batchyard.name" .root }}-{{ .component }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}

{{- $disabled := .Values.disabledControllers | default list }}
{{- /* This setting disables a controller too. These are the spellings of true that it accepts. */}}
{{- if has (get (.Values.settings | default dict) "BATCHYARD_VOLCANO_SCHEDULER" | toString | lower) (list "1" "on" "t" "true" "y" "yes") }}
{{- $disabled = append $disabled "volcano-queues" }}
{{- end }}
{{- range $part, $whole := (.Files.Get "controllers.yaml" | fromYaml).partOf }}
{{- if has $whole $disabled }}
{{- $disabled = append $disabled $part }}
{{- end }}
{{- end }}

{{- range $process, $scopes := (.Files.Get "controllers.yaml" | fromYaml).rules }}
{{- if or (ne $process "install") $.Values.install.enabled }}
{{- $account := dict "root" $ "component" $process "hookWeight" (ternary 1 0 (eq $process "install")) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "batchyard.metadata" $account }}
automountServiceAccountToken: false

{{- range $scope, $all := $scopes }}
{{- $rules := list }}
{{- range $all }}
{{- if not (has .controller $disabled) }}
{{- $rules = append $rules . }}
{{- /* Every described kind needs the same rules, so those for jobKinds are copies of JobSet's. */}}
{{- if and (eq (get . "controller") "batch") (has "jobset.x-k8s.io" .apiGroups) }}
{{- $rule := . }}
{{- range $.Values.jobKinds }}
{{- $resources := list (first $rule.resources | replace "jobsets" .plural) }}
{{- $rules = append $rules (merge (dict "why" "jobKinds" "apiGroups" (list (dir .apiVersion)) "resources" $resources) $rule) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- if $rules }}
{{- $clusterWide := hasPrefix "@" $scope }}
{{- $role := merge (dict "name" (printf "%s-%s" $process (trimPrefix "@" $scope)) "namespace" $scope "clusterWide" $clusterWide "roleKind" (ternary "ClusterRole" "Role" $clusterWide)) $account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.roleKind }}
{{ include "batchyard.metadata" $role }}
rules:
  {{- range $rules }}
  # {{ .why }}
  - {{ omit . "controller" "why" | toJson }}
  {{- end }}
{{- if and (eq $scope "@served") $.Values.namespaces }}
{{- range $.Values.namespaces }}
{{- include "batchyard.binding" (merge (dict "namespace" .) (omit $role "clusterWide")) }}
{{- end }}
{{- else }}
{{- include "batchyard.binding" $role }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
