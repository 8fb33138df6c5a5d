# Helm values for a mesh with sidecars. By default a sidecar exits 5 s after SIGTERM, and cuts the pod's streams.
podAnnotations:
  proxy.istio.io/config: |
    holdApplicationUntilProxyStarts: true
    proxyMetadata: {EXIT_ON_ZERO_ACTIVE_CONNECTIONS: "true"}
