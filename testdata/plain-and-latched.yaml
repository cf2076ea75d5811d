# The same expression twice, to show what the latch changes.
slos:
  - name: checkout
    objective: 99.9%
    eligible: http_requests_total{job="checkout"}
    bad: http_requests_total{job="checkout", code=~"5.."}

groups:
  - name: checkout
    rules:
      - alert: Plain
        expr: &burning burn(checkout[30m]) >= 14.4 and burn(checkout[5m]) >= 14.4
      - alert: Latched
        expr: *burning
        latch: true
