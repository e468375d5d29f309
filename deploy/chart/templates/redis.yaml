{{- define "batchyard.redis" }}
image: {{ quote .Values.redis.image }}
command: [valkey-server]
{{- /* In protected mode, an empty password lets nobody in, instead of everybody. */}}
args: [--requirepass, $(REDIS_PASSWORD), --protected-mode, "yes", --save, "", --maxmemory-policy, noeviction, --hz, "4"]
env:
  {{- include "batchyard.password" (dict "root" . "component" "redis") | nindent 2 }}
ports:
  - {name: redis, containerPort: 6379}
livenessProbe:
  tcpSocket: {port: redis}
readinessProbe:
  tcpSocket: {port: redis}
  periodSeconds: 2
{{- end }}

{{- if .Values.redis.enabled }}
{{- /* A rolling update would put two of them behind the Service. */}}
{{- include "batchyard.deployment" (dict "root" . "component" "redis" "strategy" "Recreate" "values" .Values.redis "container" (include "batchyard.redis" .)) }}
{{- include "batchyard.service" (dict "root" . "component" "redis" "port" 6379) }}
{{- end }}
