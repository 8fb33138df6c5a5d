# Routes llm.example.com to the release outrigger in the namespace llm, from a Gateway of yours named public.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: outrigger, namespace: llm}
spec:
  parentRefs: [{name: public}]
  hostnames: [llm.example.com]
  rules:
    - backendRefs: [{name: outrigger, port: 80}]
      timeouts: {request: 0s} # Envoy's default of 15 s would cut long answers
---
# Takes the place of any policy on the Gateway, whose retries would multiply Outrigger's.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: outrigger, namespace: llm}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: outrigger}]
  retry: {numRetries: 0}
  timeout:
    http: {streamIdleTimeout: 0s} # a reasoning model is silent for minutes
  circuitBreaker: {maxConnections: 10000, maxPendingRequests: 10000, maxParallelRequests: 10000} # 1,024 by default
