{{- define "batchyard.watch" }}
{{ include "batchyard.image" . }}
command: [batchyard, watch]
env:
  {{- include "batchyard.environment" . | nindent 2 }}
  - {name: BATCHYARD_METRICS_PORT, value: "8080"}
  - {name: BATCHYARD_HEALTH_PORT, value: "8081"}
ports:
  - {name: metrics, containerPort: 8080}
  - {name: health, containerPort: 8081}
{{ include "batchyard.probes" . }}
{{- end }}

{{- include "batchyard.deployment" (dict "root" . "component" "watch" "account" "watch" "values" .Values.watch "container" (include "batchyard.watch" .)) }}
{{- /* An unready watch process is the one whose metrics say what is wrong. */}}
{{- include "batchyard.service" (dict "root" . "component" "watch" "name" "metrics" "port" 8080 "unready" true) }}
