# A stock test: the real promtool passes it too.
rule_files: [templates.yaml]

tests:
  - external_labels: {site: eu}
    external_url: http://prom.example/p
    input_series:
      - {series: 'x{job="api", instance="db.example.org:9100"}', values: 1234567.8}
      - {series: 'y{i="2"}', values: 20}
      - {series: 'y{i="1"}', values: 10}
    alert_rule_test:
      - alertname: Templates
        exp_alerts:
          - exp_labels: {job: api, instance: 'db.example.org:9100'}
            exp_annotations:
              t00: '1.2345678e+06 map[__name__:x instance:db.example.org:9100 job:api]'
              t01: '1.235M 1.177Mi 120u'
              t02: '14d 6h 56m 7s 250ms 1m 1s'
              t03: '12.35% 1970-01-15 06:56:07.8 +0000 UTC'
              t04: 'Thu 15 Jan 1970 06:56 5400'
              t05: '    3.14|a    |+7|1.234568e+06|1.23e+06|"b"|ff| true|%'
              t06: '%!d(float64=1.2345678e+06) %!s(MISSING)|%!s(int=1)%!(EXTRA int=2)|%!f(int=01)'
              t07: 'db.example.org db:9100 a+b%26c'
              t08: 'Disk_full On AB-Cd A aac true'
              t09: '1=10, 2=20'
              t10: '2 of 2'
              t11: '<api>!'
              t12: 'api - bc'
              t13: 'eu http://prom.example/p /graph?g0.expr=up&g0.tab=0'
              t14: '1 2a3 &lt;a&gt; site=eu'
