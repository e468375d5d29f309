{{- /* An account for each process that calls the API server, with the rules in rights.yaml. */}}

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

{{- range $process, $scopes := .Files.Get "rights.yaml" | fromYaml }}
{{- if or (ne $process "install") $.Values.install.enabled }}
{{- $account := dict "root" $ "component" $process "hookWeight" (ternary 1 0 (eq $process "install")) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "batchyard.metadata" $account }}
automountServiceAccountToken: false

{{- range $scope, $rules := $scopes }}
{{- $clusterWide := hasPrefix "@" $scope }}
{{- $role := merge (dict "name" (printf "%s-%s" $process (trimPrefix "@" $scope)) "namespace" $scope "clusterWide" $clusterWide "roleKind" (ternary "ClusterRole" "Role" $clusterWide)) $account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.roleKind }}
{{ include "batchyard.metadata" $role }}
rules:
  {{- range $rules }}
  # {{ .why }}
  - {{ omit . "why" | toJson }}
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
