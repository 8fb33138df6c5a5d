# For the Helm chart, with secrets={llm-keys}. Each key of that Secret is a file.
client_keys_file: /run/secrets/llm-keys/clients
providers:
  anthropic: {key_file: /run/secrets/llm-keys/anthropic}
  openai: {key_file: /run/secrets/llm-keys/openai}
routes:
  - model: claude-*
    targets: [anthropic, openai/gpt-5.5]
