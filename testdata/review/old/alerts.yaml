slos:
  - name: checkout
    objective: 99.9%
    eligible: http_requests_total{job="checkout"}
    bad: http_requests_total{job="checkout", code=~"5.."}

groups:
  - name: alerts
    rules:
      - alert: FastBurn
        expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
        for: 2m
        labels: {severity: page}
      - alert: NoTraffic
        expr: job:requests:rate5m < 1
        for: 3m
        labels: {severity: page}
