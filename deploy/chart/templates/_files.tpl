{{/* The files that every process finds in /etc/batchyard/config, as YAML. Empty if there are none. */}}
{{- define "batchyard.files" -}}
{{- with .Values.kueueConfig }}
{{- if kindIs "string" . }}
kueue.yaml: {{ quote . }}
{{- else }}
kueue.yaml: {{ merge (deepCopy .) (dict "apiVersion" "config.kueue.x-k8s.io/v1beta2" "kind" "Configuration") | toYaml | quote }}
{{- end }}
{{- end }}
{{- with .Values.jobKinds }}
job-kinds.yaml: {{ toYaml . | quote }}
{{- end }}
{{- end -}}
