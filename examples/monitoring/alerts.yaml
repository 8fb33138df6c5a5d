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
        expr: max by (target) (outrigger_breaker_state) > 0 # probing counts, so that a probe does not restart the clock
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
