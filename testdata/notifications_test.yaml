rule_files: [plain-and-latched.yaml]
alertmanager_config: alertmanager.yml

tests:
  - name: the latch pages once
    series_files: [flapping.csv]
    notification_test:
      - until: 70m
        alertname: Latched
        exp_notifications:
          - {receiver: pager, at: 10m30s, reason: first, firing: [Latched]}
          - {receiver: pager, reason: all_resolved}
      - from: 20m
        until: 25m
        exp_notifications:
          - {reason: first, firing: [Plain]}

  - name: nobody is paged during maintenance
    series_files: [flapping.csv]
    silences:
      - {matchers: ['alertname=~"Plain|Latched"'], startsAt: 0m, endsAt: 45m}
    notification_test:
      - {until: 45m, exp_notifications: []}
      - from: 45m
        until: 50m
        exp_notifications:
          - firing: [Latched]
