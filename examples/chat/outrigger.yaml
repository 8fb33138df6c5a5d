# A chat product: somebody is watching, so switch early and always say something.
providers:
  openai: {key_env: OPENAI_API_KEY}
  anthropic: {key_env: ANTHROPIC_API_KEY}
routes:
  - model: gpt-*
    targets:
      - openai
      - anthropic/claude-sonnet-5-5
      - reply: The assistant is busy. Please try again in a minute.
retry: {patience: 1s, max_wait: 5s}
timeouts: {first_token: 10s, idle: 30s, total: 60s}
