rule_files: [../rules/latency-slo.yaml]
extrapolate: true

tests:
  - name: slow searches page, and losing the metrics holds the page for half an hour
    input_series:
      - series: http_request_duration_seconds_bucket{job="search", le="+Inf"}
        values: 0+100x90
      - series: http_request_duration_seconds_bucket{job="search", le="0.25"}
        values: 0+100x60 6050+50x29
    alert_timeline_test:
      - alertname: SearchLatencyBurn
        until: 130m
        exp_states: {1m: inactive, 77m: pending, 79m: firing, 94m: held, 123m: unknown}
