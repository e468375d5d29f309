{{- define "batchyard.install" }}
{{ include "batchyard.image" . }}
command: [batchyard, install]
{{- with include "batchyard.settings" . }}
env:
  {{- trim . | nindent 2 }}
{{- end }}
{{- end }}

{{- if .Values.install.enabled }}
apiVersion: batch/v1
kind: Job
{{ include "batchyard.metadata" (dict "root" . "component" "install" "hookWeight" 2) }}
spec:
  backoffLimit: 2
  template:
    {{- include "batchyard.pod" (dict "root" . "component" "install" "account" "install" "restartPolicy" "Never" "values" .Values.install "container" (include "batchyard.install" .)) | nindent 4 }}
{{- end }}
