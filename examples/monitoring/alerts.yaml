# Prometheus rules for Outrigger. Add this file to rule_files, or its groups to a PrometheusRule.
groups:
  - name: outrigger
    rules:
      - alert: OutriggerCallsFailing
        expr: |
          sum by (route) (rate(outrigger_calls_total{result=~"failed|broken|cache|reply"}[5m]))
            / sum by (route) (rate(outrigger_calls_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls on {{ $labels.route }} get no whole answer from any provider"

      - alert: OutriggerOnFallback
        expr: |
          sum by (route) (rate(outrigger_calls_total{result="fallback"}[5m]))
            / sum by (route) (rate(outrigger_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A fallback serves {{ $value | humanizePercentage }} of the calls on {{ $labels.route }}"
          description: Callers get answers, but from another model or account, at its price and within its limits.

      - alert: OutriggerBreakerOpen
        # Probing counts, so that a probe does not restart the clock. Only a call can close a breaker, so that of a
        # model that gets none stays open, and is no news.
        expr: |
          max by (target) (outrigger_breaker_state) > 0
            and sum by (target) (increase(outrigger_attempts_total{class!~"ok|cancelled"}[10m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The breaker of {{ $labels.target }} has not closed for two minutes"

      - alert: OutriggerAttemptsPerCallRising
        expr: |
          sum by (target) (rate(outrigger_attempts_total[10m]))
            / (sum by (target) (rate(outrigger_attempts_total[10m])) - sum by (target) (rate(outrigger_retries_total[10m]))) > 1.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.target }} takes {{ $value | printf "%.2f" }} attempts for each call'
          description: Retries hide a brownout from callers. Look at the classes of its attempts.

      - alert: OutriggerTargetParked
        expr: max by (target) (outrigger_parked) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has spent its quota or credit"

      - alert: OutriggerFallbackBlocked
        expr: sum by (route, target) (increase(outrigger_fallback_blocked_total[30m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Calls on {{ $labels.route }} could not fall back to {{ $labels.target }} in an outage"
          description: The log's cannot_fall_back lines give the reason.

      - alert: OutriggerKeyRefused
        expr: max by (target) (outrigger_unavailable) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} refuses the gateway or its key"
          description: The key was revoked, has never worked or cannot be had, or the model is gone. The log says which.

      - alert: OutriggerRacing
        expr: sum by (target) (rate(outrigger_races_total[15m])) / sum by (target) (rate(outrigger_attempts_total[15m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts on {{ $labels.target }} are silent for so long that they are raced"

      - alert: OutriggerClientThrottled
        expr: |
          sum by (client) (rate(outrigger_client_calls_total{result="throttled"}[5m]))
            / sum by (client) (rate(outrigger_client_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Outrigger's queue turns away {{ $value | humanizePercentage }} of the calls of {{ $labels.client }}"
          description: The client wants more than its share or its own limits allow.

      - alert: OutriggerSpendingJump
        # Over $10 in an hour, and three times the hourly mean of the day before.
        expr: |
          sum by (client) (increase(outrigger_cost_microdollars_total[1h])) / 1e6 > 10
            unless sum by (client) (increase(outrigger_cost_microdollars_total[1h]))
              <= 3 * sum by (client) (increase(outrigger_cost_microdollars_total[1d] offset 1h)) / 24
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.client }} has spent ${{ $value | printf "%.0f" }} in an hour, far more than usual'

      - alert: OutriggerRetriesCostly
        expr: |
          sum by (target) (rate(outrigger_retry_cost_microdollars_total[1h]))
            / sum by (target) (rate(outrigger_cost_microdollars_total[1h])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the cost of {{ $labels.target }} goes on attempts that fail or lose a race"

      - alert: OutriggerRepliesSlow
        # The mean, since the histogram's wide buckets would hide a doubling.
        expr: |
          sum by (target) (rate(outrigger_call_milliseconds_sum[15m])) / sum by (target) (rate(outrigger_call_milliseconds_count[15m]))
            / (sum by (target) (rate(outrigger_call_milliseconds_sum[1d] offset 1h))
              / sum by (target) (rate(outrigger_call_milliseconds_count[1d] offset 1h))) > 2
            and sum by (target) (increase(outrigger_call_milliseconds_count[15m])) > 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Whole replies of {{ $labels.target }} take {{ $value | printf "%.1f" }} times as long as on the day before'

      - alert: OutriggerRedisDown
        expr: outrigger_redis_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis, and keeps to its last share of each limit"

      - alert: OutriggerPanics
        expr: increase(outrigger_panics_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The filter on {{ $labels.instance }} has panicked; its log has the reason"
