# Unattended agents: nobody reads the stream, and a run that dies is expensive.
providers:
  anthropic: {key_env: ANTHROPIC_API_KEY}
  openai: {key_env: OPENAI_API_KEY}
routes:
  - model: claude-*
    targets: [anthropic, openai/gpt-5.5]
hold: complete # so that a stream that breaks halfway is retried unseen
retry:
  max_attempts: 6
  patience: 30s # waiting keeps the prompt cache, which a switch loses
  max_wait: 5m
