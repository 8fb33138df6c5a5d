# Run with: promtool test rules alerts_test.yaml.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: failures and fallbacks are news, and throttling is no outage
    interval: 1m
    input_series:
      - {series: 'outrigger_calls_total{route="down",result="failed"}', values: 0+10x20}
      - {series: 'outrigger_calls_total{route="busy",result="throttled"}', values: 0+10x20}
      - {series: 'outrigger_calls_total{route="moved",result="fallback"}', values: 0+10x20}
    promql_expr_test:
      - expr: count by (route) (ALERTS{alertname="OutriggerCallsFailing", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{route="down"}', value: 1}]
      - expr: count by (route) (ALERTS{alertname="OutriggerOnFallback", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{route="moved"}', value: 1}]

  - name: an open breaker is news only while calls fail
    interval: 1m
    input_series:
      - {series: 'outrigger_breaker_state{target="down"}', values: 2x40}
      - {series: 'outrigger_breaker_state{target="unused"}', values: 2x40}
      - {series: 'outrigger_attempts_total{target="down",class="overloaded"}', values: 0+2x40}
      - {series: 'outrigger_attempts_total{target="unused",class="overloaded"}', values: 0 5x39}
      - {series: 'outrigger_attempts_total{target="unused",class="ok"}', values: 0+50x40}
    promql_expr_test:
      - expr: count by (target) (ALERTS{alertname="OutriggerBreakerOpen", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{target="down"}', value: 1}, {labels: '{target="unused"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerBreakerOpen", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{target="down"}', value: 1}]

  - name: retries and races
    interval: 1m
    input_series:
      - {series: 'outrigger_attempts_total{target="bad",class="ok"}', values: 0+100x40}
      - {series: 'outrigger_retries_total{target="bad"}', values: 0+30x40}
      - {series: 'outrigger_races_total{target="bad"}', values: 0+2x40}
      - {series: 'outrigger_attempts_total{target="good",class="ok"}', values: 0+1000x40}
      - {series: 'outrigger_retries_total{target="good"}', values: 0+30x40}
      - {series: 'outrigger_races_total{target="good"}', values: 0+2x40}
    promql_expr_test:
      - expr: count by (target) (ALERTS{alertname="OutriggerAttemptsPerCallRising", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{target="bad"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerRacing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{target="bad"}', value: 1}]

  - name: targets that cannot serve
    interval: 1m
    input_series:
      - {series: 'outrigger_parked{target="spent"}', values: 1x5}
      - {series: 'outrigger_parked{target="refused"}', values: 0x5}
      - {series: 'outrigger_unavailable{target="spent"}', values: 0x5}
      - {series: 'outrigger_unavailable{target="refused"}', values: 1x5}
      - {series: 'outrigger_fallback_blocked_total{route="r",target="unfit"}', values: 0+1x40 40x50}
      - {series: 'outrigger_fallback_blocked_total{route="r",target="fit"}', values: 0x90}
    promql_expr_test:
      - expr: count by (target) (ALERTS{alertname="OutriggerTargetParked", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{target="spent"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerKeyRefused", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{target="refused"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerFallbackBlocked", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{target="unfit"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerFallbackBlocked", alertstate="firing"})
        eval_time: 80m
        exp_samples: []

  - name: a throttled client
    interval: 1m
    input_series:
      - {series: 'outrigger_client_calls_total{client="greedy",result="throttled"}', values: 0+10x20}
      - {series: 'outrigger_client_calls_total{client="quiet",result="throttled"}', values: 0+1x20}
      - {series: 'outrigger_client_calls_total{client="quiet",result="ok"}', values: 0+100x20}
    promql_expr_test:
      - expr: count by (client) (ALERTS{alertname="OutriggerClientThrottled", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{client="greedy"}', value: 1}]

  - name: cost and time, against the day before
    interval: 1m
    input_series:
      - {series: 'outrigger_cost_microdollars_total{client="steady",target="a"}', values: 0+1000000x1560}
      - {series: 'outrigger_cost_microdollars_total{client="looping",target="b"}', values: 0+100000x1500 151000000+1000000x60}
      - {series: 'outrigger_cost_microdollars_total{client="small",target="c"}', values: 0x1500 0+1000x60}
      - {series: 'outrigger_retry_cost_microdollars_total{client="steady",target="a"}', values: 0+200000x1560}
      - {series: 'outrigger_retry_cost_microdollars_total{client="looping",target="b"}', values: 0+1000x1560}
      - {series: 'outrigger_call_milliseconds_count{target="a"}', values: 0+10x1560}
      - {series: 'outrigger_call_milliseconds_sum{target="a"}', values: 0+600000x1560}
      - {series: 'outrigger_call_milliseconds_count{target="b"}', values: 0+10x1560}
      - {series: 'outrigger_call_milliseconds_sum{target="b"}', values: 0+10000x1500 15030000+30000x60}
    promql_expr_test:
      - expr: count by (client) (ALERTS{alertname="OutriggerSpendingJump", alertstate="firing"})
        eval_time: 26h
        exp_samples: [{labels: '{client="looping"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerRetriesCostly", alertstate="firing"})
        eval_time: 26h
        exp_samples: [{labels: '{target="a"}', value: 1}]
      - expr: count by (target) (ALERTS{alertname="OutriggerRepliesSlow", alertstate="firing"})
        eval_time: 26h
        exp_samples: [{labels: '{target="b"}', value: 1}]

  - name: the gateway itself
    interval: 1m
    input_series:
      - {series: 'outrigger_redis_up{instance="cut"}', values: 0x5}
      - {series: 'outrigger_redis_up{instance="well"}', values: 1x5}
      - {series: 'outrigger_panics_total{instance="buggy"}', values: 0 1x4}
      - {series: 'outrigger_panics_total{instance="well"}', values: 0x5}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="OutriggerRedisDown", alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="cut"}', value: 1}]
      - expr: count by (instance) (ALERTS{alertname="OutriggerPanics", alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="buggy"}', value: 1}]
