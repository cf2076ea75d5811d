rule_files: [../rules/overload.yaml]

tests:
  - name: retries double the load, and the backlog pages until it is on course to drain
    input_series:
      - {series: operations_total, values: 0+4800x40}
      - {series: bad_total, values: 0x10 2400+2400x29}
      - {series: attempts_total, values: 0+4800x10 57600+9600x9 148800+4800x19}
      - {series: backlog, values: 0x10 3000+3000x9 28000-2000x14 0x4}
    alert_timeline_test:
      - {alertname: OperationsBurn, until: 40m, exp_states: {1m: inactive, 11m: firing}}
      - {alertname: RetryAmplification, until: 40m, exp_states: {1m: inactive, 13m: pending, 18m: firing, 22m: inactive}}
      - {alertname: BacklogNotDraining, until: 40m, exp_states: {0m: inactive, 11m: pending, 16m: firing, 25m: inactive}}
