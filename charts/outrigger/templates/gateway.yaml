{{- $name := include "outrigger.name" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.selector" . | nindent 4 }}
data:
  outrigger.yaml: |2 {{- include "outrigger.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.selector" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {{- include "outrigger.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "outrigger.selector" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "outrigger.pod" . | nindent 6 }}
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "outrigger.selector" . | nindent 14 }}
      containers:
        - name: outrigger
          image: {{ required "set image to what `make image PUSH=REGISTRY/REPOSITORY:TAG` prints" .Values.image | quote }}
          args: [run, --config, /etc/outrigger/outrigger.yaml, --workers, {{ int .Values.workers | quote }}]
          env: {{ toJson .Values.env }}
          ports:
            - {name: http, containerPort: 8787}
            - {name: admin, containerPort: 8788}
          startupProbe:
            httpGet: {path: /ready, port: admin}
            periodSeconds: 2
            failureThreshold: 90
          # Not /healthz, which fails while a key is missing. A restart would not bring the key.
          livenessProbe:
            httpGet: {path: /ready, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # SIGTERM closes the port, so it must wait until the Service sends no more calls here.
          lifecycle:
            preStop:
              sleep: {seconds: 10}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ include "outrigger.containerSecurity" . }}
          # Whole folders, since Kubernetes never updates a subPath.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/outrigger, readOnly: true}
            {{- range $i, $secret := .Values.secrets }}
            - {name: secret-{{ $i }}, mountPath: {{ print "/run/secrets/" $secret | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 64Mi}} # never on disk: AWS credentials pass through it
        - {name: config, configMap: {name: {{ $name }}}}
        {{- range $i, $secret := .Values.secrets }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "outrigger.selector" . | fromYaml) .Values.service.labels | toJson }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "outrigger.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.service.port }}, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.selector" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "outrigger.selector" . | nindent 6 }}
