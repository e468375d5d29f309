{{- define "batchyard.flower" }}
{{ include "batchyard.image" . }}
command: [celery, -A, workers, flower]
env:
  {{- include "batchyard.environment" . | nindent 2 }}
  {{- include "batchyard.password" (dict "root" . "component" "flower") | nindent 2 }}
  - {name: FLOWER_BASIC_AUTH, value: "admin:$(FLOWER_PASSWORD)"}
  - {name: FLOWER_PORT, value: "5555"}
  - name: FLOWER_ADDRESS
    value: ""  # Every address, in IPv4 and IPv6.
ports:
  - {name: flower, containerPort: 5555}
startupProbe:
  httpGet: {path: /healthcheck, port: flower}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthcheck, port: flower}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /healthcheck, port: flower}
  timeoutSeconds: 5
{{- end }}

{{- if .Values.flower.enabled }}
{{- include "batchyard.deployment" (dict "root" . "component" "flower" "values" .Values.flower "container" (include "batchyard.flower" .)) }}
{{- include "batchyard.service" (dict "root" . "component" "flower" "port" 5555) }}
{{- end }}
