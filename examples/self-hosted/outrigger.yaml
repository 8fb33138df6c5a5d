# Two GPU servers share the load. What they cannot start within a second goes to a hosted copy of the model.
providers:
  gpu-1: {url: "http://gpu-1.internal:8000/v1", key_env: VLLM_API_KEY, max_concurrent: 32}
  gpu-2: {url: "http://gpu-2.internal:8000/v1", key_env: VLLM_API_KEY, max_concurrent: 16}
  groq: {key_env: GROQ_API_KEY}
routes:
  - model: "*gpt-oss*"
    targets:
      - [{provider: gpu-1, weight: 2}, gpu-2]
      - groq/openai/gpt-oss-120b
retry: {patience: 1s}
