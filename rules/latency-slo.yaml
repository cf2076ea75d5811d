# 99% of searches finish within 250 ms. The bound must be the edge of one of the histogram's buckets.
slos:
  - name: search_latency
    objective: 99%
    histogram: http_request_duration_seconds{job="search"}
    under: 250ms
    kind: classic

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
