groups:
  - name: truth-table
    rules:
      - alert: Plain
        expr: short > 1 and long > 1
      - alert: Latched
        expr: short > 1 and long > 1
        latch: true
