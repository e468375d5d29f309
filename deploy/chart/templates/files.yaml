{{- /* The install hook runs before the release's own ConfigMap is written, so it has a copy. */}}
{{- with $files := include "batchyard.files" . }}
{{- range $name, $hookWeight := dict "config" 0 "install-config" 1 }}
{{- if or (not $hookWeight) $.Values.install.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "batchyard.metadata" (dict "root" $ "component" $name "hookWeight" $hookWeight) }}
data:
  {{- trim $files | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
