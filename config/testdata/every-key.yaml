# Every key, each with a value other than its default.
listen: 0.0.0.0:9000
admin: "[::1]:9001"
client_keys_env: CLIENT_KEYS
max_body: 8MiB
max_buffered: 1GiB
redis:
  url: rediss://gateway@redis.internal:6380/2
  password_env: REDIS_PASSWORD
  ca_file: /etc/redis/ca.pem
providers:
  anthropic: {key_env: ANTHROPIC_API_KEY, rpm: 50, tpm: 30000}
  east:
    url: https://east.openai.azure.com/openai/v1/?api-version=preview
    key_env: EAST_KEY
    auth_header: Api-Key
  west:
    url: https://10.0.0.7:8443/v1
    api: openai
    key_env: WEST_KEY
    ca_file: certs/ca.pem
    headers: {X-Team: search}
    rpm: 600
    burst: 7
    max_concurrent: 8
routes:
  - model: claude-*
    targets:
      - anthropic
      - - {provider: east, model: gpt-5, max_tokens: 8192, weight: 3, rpm: 5}
        - west/meta/llama-4
      - cache
      - reply: Back soon, café 🙂
    retry: {max_attempts: 3}
    fallback_on: [timeout]
    hold: first_token
  - host: "*.Example.com"
    targets: [west]
retry: {max_attempts: 6, base: 100ms, max: 10s, patience: 0, max_wait: 1m30s}
timeouts: {connect: 1.5s, first_token: 20s, attempt: 1m, total: 2m, idle: 30s}
breaker: {threshold: 3, reset: 10s}
fallback_on: [overloaded, context_length]
hold: complete
