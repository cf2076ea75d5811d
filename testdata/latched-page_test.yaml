rule_files: [../rules/latched-page.yaml]

tests:
  - name: the latch outlasts the short window, until both are clear
    input_series: &outage
      - series: http_requests_total{job="checkout", region="eu", code="200"}
        values: 0+1000x70 70700+700x9 78000+1000x90
      - series: http_requests_total{job="checkout", region="eu", code="500"}
        values: 0x70 300+300x9 3000x90
    alert_timeline_test:
      - alertname: CheckoutBurn
        until: 170m
        exp_states: {0m: unknown, 1m: inactive, 73m: pending, 75m: firing, 85m: held, 138m: inactive}
    alert_rule_test:
      - eval_time: 100m
        alertname: CheckoutBurn
        exp_alerts:
          - exp_labels: {region: eu, severity: page}
            exp_annotations: {summary: Checkout in eu is spending its error budget 50 times too fast}

  - name: only the owner can reset it, and only once it is no longer true
    input_series: *outage
    resets:
      - {at: 78m, alertname: CheckoutBurn, by: payments}
      - {at: 90m, alertname: CheckoutBurn, by: search}
      - {at: 95m, alertname: CheckoutBurn, by: payments}
    alert_timeline_test:
      - alertname: CheckoutBurn
        until: 170m
        exp_states: {75m: firing, 85m: held, 95m: inactive}

  - name: telemetry that vanishes mid-outage holds the page and raises a ticket
    series_files: [vanishing-telemetry.csv]
    alert_timeline_test:
      - alertname: CheckoutBurn
        labels: {region: eu}
        until: 90m
        exp_states: {1m: inactive, 10m: pending, 12m: firing, 24m: held, 84m: inactive}
      - alertname: CheckoutBurn
        labels: {region: us}
        until: 90m
        exp_states: {1m: inactive}
      - alertname: CheckoutBurnMissingTelemetry
        labels: {region: eu}
        until: 90m
        exp_states: {0m: inactive, 24m: pending, 34m: firing, 45m: inactive}
