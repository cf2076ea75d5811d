# One page for one incident. The latch keeps the alert firing until both windows have recovered, and
# a ticket is raised if the counters themselves disappear.
slos:
  - name: checkout
    objective: 99.9%
    eligible: http_requests_total{job="checkout"}
    bad: http_requests_total{job="checkout", code=~"5.."}
    by: [region]

groups:
  - name: checkout
    rules:
      - alert: CheckoutBurn
        expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
        for: 2m
        latch: true
        max_hold: 6h
        missing_telemetry:
          for: 10m
          labels: {severity: ticket}
        labels: {severity: page}
        annotations:
          summary: Checkout in {{ $labels.region }} is spending its error budget {{ $value | printf "%.0f" }} times too fast
