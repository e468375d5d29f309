{{- define "batchyard.beat" }}
{{ include "batchyard.image" . }}
command: [celery, -A, beat, beat]
env:
  {{- include "batchyard.environment" . | nindent 2 }}
  - {name: BATCHYARD_HEALTH_PORT, value: "8081"}
ports:
  - {name: health, containerPort: 8081}
{{ include "batchyard.probes" . }}
{{- end }}

{{- include "batchyard.deployment" (dict "root" . "component" "beat" "values" .Values.beat "container" (include "batchyard.beat" .)) }}
