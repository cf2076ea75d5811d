rule_files: [../rules/latched-page.yaml]
# Count as the compiled rules do, so that `test --compiled` passes too.
extrapolate: true

tests:
  - name: the latch outlasts the short window, until both are clear
    input_series:
      - series: http_requests_total{job="checkout", region="eu", code="200"}
        values: 0+1000x70 70700+700x9 78000+1000x90
      - series: http_requests_total{job="checkout", region="eu", code="500"}
        values: 0x70 300+300x9 3000x90
    alert_timeline_test:
      - alertname: CheckoutBurn
        until: 170m
        exp_states: {0m: unknown, 1m: inactive, 73m: pending, 75m: firing, 84m: held, 137m: inactive}
    alert_rule_test:
      - eval_time: 100m
        alertname: CheckoutBurn
        exp_alerts:
          - exp_labels: {region: eu, severity: page}
            exp_annotations: {summary: Checkout in eu is spending its error budget 50 times too fast}

  - name: telemetry that vanishes mid-outage holds the page and raises a ticket
    series_files: [vanishing-telemetry.csv]
    alert_timeline_test:
      - alertname: CheckoutBurn
        labels: {region: eu}
        until: 90m
        exp_states: {1m: inactive, 10m: pending, 12m: firing, 23m: held, 79m: inactive}
      - alertname: CheckoutBurn
        labels: {region: us}
        until: 90m
        exp_states: {1m: inactive}
      - alertname: CheckoutBurnMissingTelemetry
        labels: {region: eu}
        until: 90m
        exp_states: {1m: inactive, 23m: pending, 33m: firing, 46m: inactive}
