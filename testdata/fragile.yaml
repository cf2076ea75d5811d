groups:
  - name: batch
    rules:
      - alert: BatchFailed
        expr: batch_failed > 0
        for: 10m
