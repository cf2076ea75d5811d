# 99% of searches finish within 250 ms. The good events are one histogram bucket, so the limit must be
# a bucket boundary, spelled as Prometheus 3 stores it ("1.0", not "1").
slos:
  - name: search_latency
    objective: 99%
    eligible: http_request_duration_seconds_count{job="search"}
    good: http_request_duration_seconds_bucket{job="search", le="0.25"}

groups:
  - name: search-latency
    rules:
      - alert: SearchLatencyBurn
        expr: burn(search_latency[1h]) >= 14.4 and burn(search_latency[5m]) >= 14.4
        for: 2m
        on_unknown: hold
        max_hold: 30m
        labels: {severity: page}
        annotations:
          summary: Too many searches take longer than 250 ms
