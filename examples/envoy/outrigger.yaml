# The file behind the marked parts of envoy.yaml: two model servers on the same machine.
providers:
  large: {url: "http://127.0.0.1:8001/v1"}
  small: {url: "http://127.0.0.1:8002/v1"}
routes:
  - targets: [large, small/qwen3-8b]
