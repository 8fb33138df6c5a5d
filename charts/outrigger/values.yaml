# The container, as `make image PUSH=REGISTRY/REPOSITORY:TAG` prints it. Required.
image: ""
imagePullSecrets: []

# The text of outrigger.yaml: use --set-file config=outrigger.yaml. The chart adds listen, admin and redis.
# Running pods take a change without a restart.
config: |
  providers: {openai: {}, anthropic: {}}

# The names of Secrets in the release's namespace. A key of one is the file /run/secrets/SECRET/KEY, for key_file.
secrets: []
# The container's variables, such as HTTPS_PROXY, as in a pod.
env: []

replicas: 2
# Envoy's threads in each pod. Each holds a copy of the module.
workers: 2
# How long a pod that is stopping may take to finish its calls. It ends as soon as it has none.
# The default covers timeouts.total and then a stream of 15 minutes.
terminationGracePeriodSeconds: 1800
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi} # three times max_buffered, and Envoy itself

service:
  type: ClusterIP
  port: 80
  labels: {}
  annotations: {}

# A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
  labels: {} # those by which your Prometheus selects them

# Replicas share their limits through this Redis, unless there is only one or the file names another.
redis:
  enabled: true
  image: redis:8-alpine
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

serviceAccountName: "" # one of yours, for a cloud's workload identity
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
