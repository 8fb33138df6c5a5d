{{- if .Values.monitoring.enabled }}
{{- $name := include "outrigger.name" . }}
{{- $labels := merge (include "outrigger.selector" . | fromYaml) .Values.monitoring.labels | toJson -}}
# A Service of its own, so that a load balancer for calls does not expose the admin port.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.selector" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "outrigger.selector" . | nindent 4 }}
  ports:
    - {name: http-metrics, port: 8788, targetPort: admin}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{- include "outrigger.selector" . | nindent 6 }}
  endpoints:
    - {port: http-metrics, path: /stats/prometheus}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
