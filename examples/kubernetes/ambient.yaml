# Lets only the namespace agents call Outrigger. It has no rule on HTTP, so ztunnel can enforce it.
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: {name: outrigger, namespace: llm}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: outrigger}
  rules:
    - from: [{source: {namespaces: [agents]}}]
      to: [{operation: {ports: ["8787"]}}]
    - to: [{operation: {ports: ["8788"]}}] # for Prometheus
