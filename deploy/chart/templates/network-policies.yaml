{{- define "batchyard.allow" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "batchyard.metadata" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "batchyard.componentSelector" . | nindent 6 }}
  {{- /* Where the API server is differs by cluster, so only Redis has its way out closed. */}}
  policyTypes: [Ingress{{ if eq .component "redis" }}, Egress{{ end }}]
  ingress:
    - ports: [{port: {{ .port }}}]
      from:
        {{- toYaml .peers | nindent 8 }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $ours := dict "matchLabels" (include "batchyard.selector" . | fromYaml) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "batchyard.metadata" (dict "root" . "component" "closed") }}
spec:
  podSelector:
    {{- toYaml $ours | nindent 4 }}
  policyTypes: [Ingress]
{{- if .Values.redis.enabled }}
{{- include "batchyard.allow" (dict "root" . "component" "redis" "port" 6379 "peers" (list (dict "podSelector" $ours))) }}
{{- end }}
{{- /* A rule with no peers would admit everybody. */}}
{{- with .Values.networkPolicy.metricsFrom }}
{{- include "batchyard.allow" (dict "root" $ "component" "watch" "name" "metrics" "port" 8080 "peers" .) }}
{{- end }}
{{- with .Values.networkPolicy.flowerFrom }}
{{- include "batchyard.allow" (dict "root" $ "component" "flower" "port" 5555 "peers" .) }}
{{- end }}
{{- end }}
