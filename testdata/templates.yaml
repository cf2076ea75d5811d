groups:
  - name: templates
    rules:
      - alert: Templates
        expr: x
        annotations:
          t00: '{{ $value }} {{ $labels }}'
          t01: '{{ $value | humanize }} {{ $value | humanize1024 }} {{ 0.00012 | humanize }}'
          t02: '{{ $value | humanizeDuration }} {{ 0.25 | humanizeDuration }} {{ "61" | humanizeDuration }}'
          t03: '{{ 0.12345 | humanizePercentage }} {{ $value | humanizeTimestamp }}'
          t04: '{{ ($value | toTime).Format "Mon 2 Jan 2006 15:04" }} {{ parseDuration "1h30m" }}'
          t05: '{{ printf "%8.2f|%-5s|%+d|%e|%.3g|%q|%x|%5v|%%" 3.14159 "a" 7 $value $value "b" 255 true }}'
          t06: '{{ printf "%d %s" $value }}|{{ printf "%s" 1 2 }}|{{ printf "%.2f" 1 }}'
          t07: '{{ $labels.instance | stripPort }} {{ $labels.instance | stripDomain }} {{ "a b&c" | urlquery }}'
          t08: '{{ "disk_full on aB-cd" | title }} {{ toUpper "a" }} {{ reReplaceAll "(a+)b" "${1}c" "aab" }} {{ match "^a" "ab" }}'
          t09: '{{ range $i, $s := query "y" | sortByLabel "i" }}{{ if $i }}, {{ end }}{{ $s.Labels.i }}={{ value $s }}{{ end }}'
          t10: '{{ with query "sort_desc(y)" }}{{ . | first | label "i" }} of {{ len . }}{{ else }}none{{ end }}'
          t11: '{{ define "t" }}<{{ .arg0 }}>{{ end }} {{- template "t" (args $labels.job) -}} !'
          t12: '{{ if and (gt $value 1.0) (not $labels.none) }}{{ index $labels "job" }}{{ end }} {{ or $labels.none "-" }} {{ slice "abc" 1 }}'
          t13: '{{ $externalLabels.site }} {{ $externalURL }} {{ graphLink "up" }}'
          t14: '{{ print 1 2 "a" 3 }} {{ html "<a>" }} {{ range $k, $v := $externalLabels }}{{ $k }}={{ $v }}{{ end }}'
