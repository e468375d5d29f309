{{- range $component := list "redis" "flower" }}
{{- $values := get $.Values $component }}
{{- if and $values.enabled (not $values.passwordSecret) }}
{{- /* Argo CD and `helm template` cannot read the last password, and would change it every time. */}}
{{- if not (lookup "v1" "Namespace" "" "default") }}
{{- fail (printf "without a cluster to look in, a generated password would change every time: set %s.passwordSecret to a Secret with the key password" $component) }}
{{- end }}
{{- $about := dict "root" $ "component" $component }}
{{- $existing := lookup "v1" "Secret" $.Release.Namespace (include "batchyard.passwordSecret" $about) }}
---
apiVersion: v1
kind: Secret
{{ include "batchyard.metadata" $about }}
data:
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $existing | quote }}
{{- end }}
{{- end }}
