# Multi-window, multi-burn-rate alerts for a 30-day objective. Each long window says that enough budget
# is gone to matter, and its short window that it is still going.
#
# These are the workbook's alerts, which have no hold. So in a drill the two pages resolve under target-down and
# no-traffic, and the fastest waits out its `for` again after a server-restart. latched-page.yaml holds under all three.
slos:
  - name: api
    objective: 99.9%
    eligible: http_requests_total{job="api"}
    bad: http_requests_total{job="api", code=~"5.."}

groups:
  - name: api-availability
    rules:
      - alert: ApiBurnFast # 2% of the budget in an hour
        expr: burn(api[1h]) >= 14.4 and burn(api[5m]) >= 14.4
        for: 2m
        labels: {severity: page}
      - alert: ApiBurnSteady # 5% in six hours
        expr: burn(api[6h]) >= 6 and burn(api[30m]) >= 6
        for: 15m
        labels: {severity: page}
      - alert: ApiBurnSlow # 10% in a day
        expr: burn(api[1d]) >= 3 and burn(api[2h]) >= 3
        for: 1h
        labels: {severity: ticket}
      - alert: ApiBurnCreeping # 10% in three days
        expr: burn(api[3d]) >= 1 and burn(api[6h]) >= 1
        for: 3h
        labels: {severity: ticket}
