# The first budget lacks a zero.
groups:
  - name: search
    rules:
      - alert: SearchBurn
        expr: |
          sum(rate(errors_total[1h])) / sum(rate(requests_total[1h])) > 14.4 * 0.1
          and
          sum(rate(errors_total[5m])) / sum(rate(requests_total[5m])) > 14.4 * 0.01
