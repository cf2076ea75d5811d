slos:
  - name: web
    objective: 99.9%
    eligible: requests
    bad: errors
    by: [service]

groups:
  - name: web
    rules:
      # The first tier of the SRE workbook.
      - alert: FastBurn
        expr: burn(web[1h]) >= 14.4 and burn(web[5m]) >= 14.4
        labels: {severity: page}
