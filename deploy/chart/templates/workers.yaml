{{- define "batchyard.worker" }}
{{ include "batchyard.image" .root }}
command: [celery, -A, workers, worker]
args:
  - --queues=batchyard.{{ join ",batchyard." .pool.queues }}
  {{- with .pool.concurrency }}
  - --concurrency={{ . }}
  {{- end }}
env:
  {{- include "batchyard.environment" .root | nindent 2 }}
  - {name: BATCHYARD_HEALTH_PORT, value: "8081"}
ports:
  - {name: health, containerPort: 8081}
{{ include "batchyard.probes" .root }}
{{- end }}

{{- $unserved := (.Files.Get "controllers.yaml" | fromYaml).queues }}
{{- range .Values.disabledControllers }}
{{- $unserved = without $unserved . }}
{{- end }}
{{- $needed := $unserved }}

{{- range $name, $pool := .Values.workers }}
{{- $hasWork := false }}
{{- range ($pool | default dict).queues }}
{{- $unserved = without $unserved . }}
{{- $hasWork = or $hasWork (has . $needed) }}
{{- end }}
{{- if $hasWork }}
{{- $container := include "batchyard.worker" (dict "root" $ "pool" $pool) }}
{{- include "batchyard.deployment" (dict "root" $ "component" (print "worker-" $name) "account" "worker" "values" $pool "container" $container) }}
{{- end }}
{{- end }}
{{- with $unserved }}
{{- fail (printf "no worker would serve %s: add each to the queues of a pool under workers" (join ", " .)) }}
{{- end }}
