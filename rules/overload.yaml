# A cleared page is not a recovered service. The metric names are those that `calc queue --emit-series`
# writes; put your own in their place.
#
# These alerts have no hold, so that the exercise shows each one clear by itself. In a drill they resolve under
# target-down, no-traffic and server-restart, and the backlog's under missed-scrape and target-replaced too.
slos:
  - name: operations
    objective: 99.9%
    eligible: operations_total
    bad: bad_total

groups:
  - name: overload
    rules:
      - alert: OperationsBurn
        expr: burn(operations[1h]) >= 14.4 and burn(operations[5m]) >= 14.4
        labels: {severity: page}
      - alert: RetryAmplification
        expr: sum(rate(attempts_total[5m])) / sum(rate(operations_total[5m])) > 1.5
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Each operation takes {{ $value | printf "%.1f" }} attempts
      - alert: BacklogNotDraining
        expr: sum(backlog) > 1000 and sum(predict_linear(backlog[5m], 600)) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: At its present pace, a backlog of {{ $value | humanize }} will not drain in ten minutes
