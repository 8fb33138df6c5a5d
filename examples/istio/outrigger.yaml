# One policy for every LLM call in a mesh. Applications call http://api.anthropic.com and http://api.openai.com/v1.
providers:
  anthropic: {key_env: ANTHROPIC_API_KEY}
  openai: {key_env: OPENAI_API_KEY}
routes:
  - {model: claude-*, targets: [anthropic, openai/gpt-5.5]}
  - {model: gpt-*, targets: [openai, anthropic/claude-sonnet-5-5]}
