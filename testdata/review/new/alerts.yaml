slos:
  - name: checkout
    objective: 99.9%
    eligible: http_requests_total{job="checkout"}
    bad: http_requests_total{job="checkout", code=~"5.."}

groups:
  - name: alerts
    rules:
      - alert: FastBurn
        expr: burn(checkout[1h]) >= 20 and burn(checkout[5m]) >= 20
        for: 5m
        labels: {severity: page}
      - alert: NoTraffic
        expr: job:requests:rate5m < 1
        for: 180s
        labels: {severity: page}
