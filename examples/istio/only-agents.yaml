# Lets only the namespace "agents" spend the gateway's keys. It denies on Outrigger's port alone, because an
# ALLOW policy would close the gateway's other ports.
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: {name: outrigger-egress, namespace: istio-system}
spec:
  selector: {matchLabels: {istio: egressgateway}}
  action: DENY
  rules:
    - from: [{source: {notNamespaces: [agents]}}]
      to: [{operation: {ports: ["8787"]}}]
