# An SLO is enough: `alerts: true` gives it the multi-window burn alerts of the SRE workbook, one page and one ticket.
#
# Like the workbook's, they have no hold, so in a drill the page resolves under target-down and no-traffic.
# With `alerts: {page: {on_unknown: hold, max_hold: 1h}}` it holds.
slos:
  - name: checkout
    objective: 99.9%
    eligible: http_requests_total{job="checkout"}
    bad: http_requests_total{job="checkout", code=~"5.."}
    alerts: true
