# Each row fires at 0m, and at 1m has the verdicts in its name: 2 is true, 0 is false, stale is unknown.
rule_files: [truth-table.yaml]

tests:
  - name: short true, long true
    input_series: [{series: short, values: 2 2}, {series: long, values: 2 2}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: firing}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: firing}}
  - name: short false, long true
    input_series: [{series: short, values: 2 0}, {series: long, values: 2 2}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: inactive}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: held}}
  - name: short true, long false
    input_series: [{series: short, values: 2 2}, {series: long, values: 2 0}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: inactive}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: held}}
  - name: short unknown, long true
    input_series: [{series: short, values: 2 stale}, {series: long, values: 2 2}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: unknown}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: held}}
  - name: short unknown, long false
    input_series: [{series: short, values: 2 stale}, {series: long, values: 2 0}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: inactive}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: held}}
  - name: short unknown, long unknown
    input_series: [{series: short, values: 2 stale}, {series: long, values: 2 stale}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: unknown}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: held}}
  - name: short false, long false
    input_series: [{series: short, values: 2 0}, {series: long, values: 2 0}]
    alert_timeline_test:
      - {alertname: Plain, exp_states: {0m: firing, 1m: inactive}}
      - {alertname: Latched, exp_states: {0m: firing, 1m: inactive}}
