# Only its owner lets go of this latch. Prometheus has no manual reset, so this file is for replays, and `compile` refuses it.
slos:
  - name: checkout
    objective: 99.9%
    eligible: http_requests_total{job="checkout"}
    bad: http_requests_total{job="checkout", code=~"5.."}
    alerts:
      page:
        tiers: [{long: 30m, short: 5m, burn: 14.4}]
        latch: {until: reset, owner: payments}
      ticket: false
