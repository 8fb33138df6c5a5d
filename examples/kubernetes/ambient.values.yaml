# Helm values for an ambient mesh, where the namespace has the label istio.io/dataplane-mode=ambient.
# Calls then pass no waypoint: they get mutual TLS from ztunnel, which neither retries nor times a call.
service:
  labels: {istio.io/use-waypoint: none}
