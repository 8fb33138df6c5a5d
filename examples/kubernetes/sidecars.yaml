# For a mesh with sidecars, also one too old to run the filter. Applications call http://outrigger.llm.svc.
apiVersion: networking.istio.io/v1beta1
kind: VirtualService
metadata: {name: outrigger, namespace: llm}
spec:
  hosts: [outrigger.llm.svc.cluster.local]
  http:
    - route: [{destination: {host: outrigger.llm.svc.cluster.local}}]
      retries: {attempts: 0} # by default a sidecar would make each call up to three times; it sets no timeout
