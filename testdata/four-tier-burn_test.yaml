rule_files: [../rules/four-tier-burn.yaml]

tests:
  - name: after three healthy days, 2% errors reach each tier in turn
    input_series:
      - series: http_requests_total{job="api", code="200"}
        values: 0+1000x4320 4320980+980x719
      - series: http_requests_total{job="api", code="500"}
        values: 0x4320 20+20x719
    alert_timeline_test:
      - {alertname: ApiBurnFast, until: 3d12h, exp_states: {1m: inactive, 3d44m: pending, 3d46m: firing}}
      - {alertname: ApiBurnSteady, until: 3d12h, exp_states: {1m: inactive, 3d1h48m: pending, 3d2h3m: firing}}
      - {alertname: ApiBurnSlow, until: 3d12h, exp_states: {1m: inactive, 3d3h36m: pending, 3d4h36m: firing}}
      - {alertname: ApiBurnCreeping, until: 3d12h, exp_states: {1m: inactive, 3d3h36m: pending, 3d6h36m: firing}}
