{{- if include "outrigger.ownRedis" . }}
{{- $name := print (include "outrigger.name" .) "-redis" -}}
# It needs no disk and no standby: the gateways serve on while it is gone, and fill an empty one anew.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.redisSelector" . | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate} # two at once would each hand out the whole of every limit
  selector:
    matchLabels: {{- include "outrigger.redisSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "outrigger.redisSelector" . | nindent 8 }}
    spec:
      {{- include "outrigger.pod" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server, --save, "", --protected-mode, "no"]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          resources: {{ toJson .Values.redis.resources }}
          securityContext: {{ include "outrigger.containerSecurity" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.redisSelector" . | nindent 4 }}
spec:
  selector: {{- include "outrigger.redisSelector" . | nindent 4 }}
  ports:
    - {name: tcp-redis, port: 6379, targetPort: redis}
---
# It has no password, so only the gateways may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "outrigger.redisSelector" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "outrigger.redisSelector" . | nindent 6 }}
  ingress:
    - from: # on any port, since an ambient mesh tunnels through one of its own
        - podSelector:
            matchLabels: {{- include "outrigger.selector" . | nindent 14 }}
{{- end }}
