{{/* The start of every object's name. It leaves room for the longest ending. */}}
{{- define "batchyard.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-batchyard") (contains "batchyard" .Release.Name) -}}
{{- $name | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* Selects all of a release's pods. */}}
{{- define "batchyard.selector" -}}
app.kubernetes.io/name: batchyard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Selects one component's pods. Takes root and component. */}}
{{- define "batchyard.componentSelector" -}}
{{ include "batchyard.selector" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end -}}

{{/*
An object's metadata. Takes root and component, and optionally: name, to end its name instead of the
component; namespace, or clusterWide; labels; and hookWeight, to make it part of the install hook.
*/}}
{{- define "batchyard.metadata" -}}
metadata:
  name: {{ include "batchyard.name" .root }}-{{ .name | default .component }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "batchyard.componentSelector" . | nindent 4 }}
    app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ .root.Release.Service }}
    {{- with merge (dict) (.labels | default dict) (.root.Values.commonLabels | default dict) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .hookWeight }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: {{ . | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
{{- end -}}

{{/* The Secret that holds the password of redis or flower. Takes root and component. */}}
{{- define "batchyard.passwordSecret" -}}
{{- (get .root.Values .component).passwordSecret | default (printf "%s-%s" (include "batchyard.name" .root) .component) -}}
{{- end -}}
