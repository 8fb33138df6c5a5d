# A company's gateway, in several copies. They hold the keys and share each deployment's quota through Redis.
listen: 0.0.0.0:8787
client_keys_env: OUTRIGGER_CLIENT_KEYS
redis: {url: "rediss://redis.internal:6380", password_env: REDIS_PASSWORD}
providers:
  east: {url: "https://acme-east.openai.azure.com/openai/v1", key_env: EAST_KEY, auth_header: api-key, tpm: 900000}
  west: {url: "https://acme-west.openai.azure.com/openai/v1", key_env: WEST_KEY, auth_header: api-key, tpm: 450000}
  openai: {key_env: OPENAI_API_KEY}
routes:
  - targets:
      - [{provider: east, weight: 2}, west]
      - openai
