# List prices of text in the standard tier, in dollars for a million tokens. config/plan/price.go describes a row.
# A row names models in full, with their dated snapshots, so that a later model gets no price by accident.
# Where a row has no price for the cache, such tokens cost as much as other input.
anthropic:
  date: 2026-12-30
  source: https://platform.claude.com/docs/en/about-claude/pricing, from stored copies.
  rows:
    - {models: [claude-fable-5-1, claude-mythos-5-1], input: 10, output: 50, cache_read: 0.25, cache_write: 12.5, hour_premium: 7.5}
    - {models: [claude-fable-5, claude-mythos-5], input: 10, output: 50, cache_read: 1, cache_write: 12.5, hour_premium: 7.5}
    - {models: [claude-opus-5-5], input: 4, output: 20, cache_read: 0.2, cache_write: 5, hour_premium: 3}
    - {models: [claude-opus-5, claude-opus-4-8, claude-opus-4-7, claude-opus-4-6, claude-opus-4-5, claude-opus-4-5-2*],
       input: 5, output: 25, cache_read: 0.5, cache_write: 6.25, hour_premium: 3.75}
    - {models: [claude-sonnet-4-6], input: 3, output: 15, cache_read: 0.3, cache_write: 3.75, hour_premium: 2.25}
    - {models: [claude-haiku-4-5, claude-haiku-4-5-2*], input: 1, output: 5, cache_read: 0.1, cache_write: 1.25, hour_premium: 0.75}

openai:
  date: 2026-08-21
  source: https://github.com/pydantic/genai-prices at 47df840
  rows:
    - {models: [gpt-5.6-sol], input: 5, output: 30, cache_read: 0.5, cache_write: 6.25,
       up_to: 272000, beyond: {input: 10, output: 45, cache_read: 1, cache_write: 12.5}}
    - {models: [gpt-5.6-terra], input: 2, output: 12, cache_read: 0.2, cache_write: 2.5,
       up_to: 272000, beyond: {input: 4, output: 18, cache_read: 0.4, cache_write: 5}}
    - {models: [gpt-5.6-luna], input: 0.2, output: 1.2, cache_read: 0.02, cache_write: 0.25,
       up_to: 272000, beyond: {input: 0.4, output: 1.8, cache_read: 0.04, cache_write: 0.5}}
    - {models: [gpt-5.5, gpt-5.5-2*], input: 5, output: 30, cache_read: 0.5, up_to: 272000}
    - {models: [gpt-5.4, gpt-5.4-2*], input: 2.5, output: 15, cache_read: 0.25,
       up_to: 272000, beyond: {input: 5, output: 22.5, cache_read: 0.5}}
    - {models: [gpt-5.4-mini, gpt-5.4-mini-2*], input: 0.75, output: 4.5, cache_read: 0.075}
    - {models: [gpt-5.4-nano, gpt-5.4-nano-2*], input: 0.2, output: 1.25, cache_read: 0.02}
    - {models: [gpt-5.3-codex, gpt-5.2, gpt-5.2-2*], input: 1.75, output: 14, cache_read: 0.175}
    - {models: [gpt-5.1, gpt-5.1-2*], input: 1.25, output: 10, cache_read: 0.125}
    - {models: [gpt-4.1, gpt-4.1-2*], input: 2, output: 8, cache_read: 0.5}
    - {models: [gpt-4.1-mini, gpt-4.1-mini-2*], input: 0.4, output: 1.6, cache_read: 0.1}
    - {models: [gpt-4o], input: 2.5, output: 10, cache_read: 1.25}
    - {models: [gpt-4o-mini, gpt-4o-mini-2*], input: 0.15, output: 0.6, cache_read: 0.075}
    - {models: [text-embedding-3-large], input: 0.13}
    - {models: [text-embedding-3-small], input: 0.02}

gemini:
  date: 2026-08-21
  source: https://github.com/pydantic/genai-prices at 47df840
  rows:
    - {models: [gemini-3.5-flash], input: 1.5, output: 9, cache_read: 0.15}
    - {models: [gemini-3.5-flash-lite, gemini-2.5-flash], input: 0.3, output: 2.5, cache_read: 0.03}
    - {models: [gemini-3.1-pro-preview], input: 2, output: 12, cache_read: 0.2,
       up_to: 200000, beyond: {input: 4, output: 18, cache_read: 0.4}}
    - {models: [gemini-3.1-flash-lite], input: 0.25, output: 1.5, cache_read: 0.025}
    - {models: [gemini-3-flash-preview], input: 0.5, output: 3, cache_read: 0.05}
    - {models: [gemini-2.5-pro], input: 1.25, output: 10, cache_read: 0.125,
       up_to: 200000, beyond: {input: 2.5, output: 15, cache_read: 0.25}}
    - {models: [gemini-2.5-flash-lite], input: 0.1, output: 0.4, cache_read: 0.01}
