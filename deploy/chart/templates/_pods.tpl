{{/*
A pod template that meets the restricted profile. Takes root, component, values (the component's)
and container, and optionally account (if it calls the API server), secretVolumes and restartPolicy.
*/}}
{{- define "batchyard.pod" -}}
{{- $pods := .root.Values.pods -}}
{{- $files := ternary "" (include "batchyard.files" .root) (eq .component "redis") -}}
{{- /* The files are read once, at the start, so a change must replace the pods. */ -}}
{{- $checksum := ternary (dict "checksum/config" (sha256sum $files)) (dict) (ne $files "") -}}
metadata:
  labels:
    {{- merge (include "batchyard.componentSelector" . | fromYaml) ($pods.labels | default dict) | toYaml | nindent 4 }}
  {{- with merge $checksum ($pods.annotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .account }}
  serviceAccountName: {{ include "batchyard.name" $.root }}-{{ . }}
  {{- end }}
  automountServiceAccountToken: {{ not (empty .account) }}
  {{- /* Or the Service batchyard-metrics would set BATCHYARD_METRICS_PORT to a URL. */}}
  enableServiceLinks: false
  restartPolicy: {{ .restartPolicy | default "Always" }}
  securityContext:
    runAsNonRoot: true
    {{- with .values.runAsUser }}
    runAsUser: {{ int64 . }}
    {{- end }}
    seccompProfile: {type: RuntimeDefault}
  {{- with .root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $pods $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "batchyard.componentSelector" . | nindent 10 }}
  containers:
    - name: {{ .component }}
      {{- .container | trim | nindent 6 }}
      resources: {{ .values.resources | default dict | toJson }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $files }}
        - {name: config, mountPath: /etc/batchyard/config, readOnly: true}
        {{- end }}
        {{- range $name, $secret := .secretVolumes }}
        {{- if $secret }}
        - {name: {{ $name }}, mountPath: /etc/batchyard/{{ $name }}, readOnly: true}
        {{- end }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $files }}
    - name: config
      configMap:
        name: {{ include "batchyard.name" .root }}-{{ ternary "install-config" "config" (eq .component "install") }}
    {{- end }}
    {{- range $name, $secret := .secretVolumes }}
    {{- if $secret }}
    - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}}}
    {{- end }}
    {{- end }}
{{- end -}}

{{/* A Deployment, with a disruption budget if it has replicas to spare. Takes what a pod does. */}}
{{- define "batchyard.deployment" -}}
{{- $replicas := ternary .values.replicas 1 (hasKey .values "replicas") | int -}}
{{- $external := .root.Values.externalRedis -}}
{{- $secrets := dict "redis-ca" $external.caSecret "redis-client" $external.certificateSecret }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "batchyard.metadata" . }}
spec:
  replicas: {{ $replicas }}
  strategy: {type: {{ .strategy | default "RollingUpdate" }}}
  selector:
    matchLabels:
      {{- include "batchyard.componentSelector" . | nindent 6 }}
  template:
    {{- include "batchyard.pod" (set . "secretVolumes" $secrets) | nindent 4 }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "batchyard.metadata" . }}
spec:
  maxUnavailable: 1
  {{- /* An outage of Redis makes every pod unready, and must not block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "batchyard.componentSelector" . | nindent 6 }}
{{- end }}
{{- end -}}

{{/* Takes root, component and port, and optionally name and unready. */}}
{{- define "batchyard.service" }}
---
apiVersion: v1
kind: Service
{{ include "batchyard.metadata" . }}
spec:
  publishNotReadyAddresses: {{ .unready | default false }}
  selector:
    {{- include "batchyard.componentSelector" . | nindent 4 }}
  ports:
    - name: {{ .name | default .component }}
      port: {{ .port }}
      targetPort: {{ .name | default .component }}
{{- end -}}

{{- define "batchyard.image" -}}
{{- $repository := required "set image.repository: no image is published, so build the Dockerfile and push it" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"") | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{/* For watch, workers and beat. Nothing answers until Python has started. */}}
{{- define "batchyard.probes" -}}
startupProbe:
  httpGet: {path: /livez, port: health}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /livez, port: health}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: health}
  timeoutSeconds: 5
{{- end -}}
