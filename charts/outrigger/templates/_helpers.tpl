{{/* The name of the release's resources, short enough for a suffix. */}}
{{- define "outrigger.name" -}}
{{ ternary .Release.Name (print .Release.Name "-outrigger") (contains "outrigger" .Release.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "outrigger.selector" -}}
app.kubernetes.io/name: outrigger
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "outrigger.redisSelector" -}}
app.kubernetes.io/name: outrigger-redis
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What the pods of the gateway and of Redis have in common. */}}
{{- define "outrigger.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "outrigger.containerSecurity" -}}
{readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}

{{/* Not empty if the chart runs a Redis. */}}
{{- define "outrigger.ownRedis" -}}
{{ if and .Values.redis.enabled (gt (int .Values.replicas) 1) (not (hasKey (fromYaml (toString .Values.config)) "redis")) }}yes{{ end }}
{{- end }}

{{/*
The user's file with the chart's keys at its end. It stays text, since Helm's YAML would turn `off` into false,
and so that an error names the line that the user knows.
*/}}
{{- define "outrigger.config" -}}
{{- if not (kindIs "string" .Values.config) }}
  {{- fail "config is the text of outrigger.yaml: use --set-file config=outrigger.yaml, or `config: |`" }}
{{- end }}
{{- $text := trimSuffix "\n" .Values.config }}
{{- $given := fromYaml $text }}
{{- if $given.Error }}{{ fail (print "config: " $given.Error) }}{{ end }}
{{- range $key, $port := dict "listen" 8787 "admin" 8788 }}
  {{- if not (hasKey $given $key) }}
    {{- $text = printf "%s\n%s: 0.0.0.0:%d" $text $key $port }}
  {{- else if not (has (get $given $key) (list (printf "0.0.0.0:%d" $port) (printf "[::]:%d" $port))) }}
    {{- fail (printf "config: leave out %s, or make it 0.0.0.0:%d or [::]:%d" $key $port $port) }}
  {{- end }}
{{- end }}
{{- if include "outrigger.ownRedis" . }}
  {{- $text = printf "%s\nredis: {url: \"redis://%s-redis.%s.svc:6379\"}" $text (include "outrigger.name" .) .Release.Namespace }}
{{- end }}
{{- $whole := fromYaml $text }}
{{- if not (and $whole.listen $whole.admin) }}
  {{- fail "config: the chart adds lines to it, so write its top-level keys one to a line, not as JSON" }}
{{- end }}
{{- $text }}
{{- end }}
