{{/* What every process is told, the install hook included. */}}
{{- define "batchyard.settings" -}}
{{- with .Values.namespaces }}
- {name: BATCHYARD_NAMESPACES, value: {{ join "," . | quote }}}
{{- end }}
{{- with .Values.disabledControllers }}
- {name: BATCHYARD_DISABLED_CONTROLLERS, value: {{ join "," . | quote }}}
{{- end }}
{{- if .Values.kueueConfig }}
- {name: BATCHYARD_KUEUE_CONFIG, value: /etc/batchyard/config/kueue.yaml}
{{- end }}
{{- if .Values.jobKinds }}
- {name: BATCHYARD_JOB_KINDS, value: /etc/batchyard/config/job-kinds.yaml}
{{- end }}
{{- range $name, $value := .Values.settings }}
{{- if regexMatch "^BATCHYARD_(REDIS_.*|NAMESPACES|DISABLED_CONTROLLERS|KUEUE_CONFIG|JOB_KINDS|HEALTH_PORT|METRICS_PORT)$" $name }}
{{- fail (printf "settings.%s is the chart's to set: see values.yaml for what to use instead" $name) }}
{{- end }}
{{- /* As JSON, a large number keeps its digits. Kubernetes would expand a $(NAME). */}}
- name: {{ quote $name }}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end -}}

{{/* The settings, and how to reach Redis. */}}
{{- define "batchyard.environment" -}}
{{- $external := .Values.externalRedis -}}
{{- if .Values.redis.enabled }}
{{- if compact (values $external) }}
{{- fail "externalRedis has no effect unless you set redis.enabled=false" }}
{{- end }}
{{- include "batchyard.password" (dict "root" . "component" "redis") }}
- name: BATCHYARD_REDIS_URL
  value: redis://:$(REDIS_PASSWORD)@{{ include "batchyard.name" . }}-redis:6379/0
{{- else }}
{{- $secret := required "with redis.enabled=false, set externalRedis.urlSecret to a Secret with the key url" $external.urlSecret -}}
- name: BATCHYARD_REDIS_URL
  valueFrom:
    secretKeyRef: {name: {{ quote $secret }}, key: url}
{{- with $external.sentinels }}
- {name: BATCHYARD_REDIS_SENTINELS, value: {{ join "," . | quote }}}
- name: BATCHYARD_REDIS_SENTINEL_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ quote $secret }}, key: sentinel-password, optional: true}
{{- end }}
{{- if $external.caSecret }}
- {name: BATCHYARD_REDIS_CA_FILE, value: /etc/batchyard/redis-ca/ca.crt}
{{- end }}
{{- if $external.certificateSecret }}
- {name: BATCHYARD_REDIS_CERT_FILE, value: /etc/batchyard/redis-client/tls.crt}
- {name: BATCHYARD_REDIS_KEY_FILE, value: /etc/batchyard/redis-client/tls.key}
{{- end }}
{{- end }}
{{- include "batchyard.settings" . }}
{{- end -}}

{{/* Sets REDIS_PASSWORD or FLOWER_PASSWORD. Takes root and component. */}}
{{- define "batchyard.password" -}}
- name: {{ upper .component }}_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ include "batchyard.passwordSecret" . | quote }}, key: password}
{{- end -}}
