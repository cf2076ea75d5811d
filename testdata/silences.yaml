# As `amtool silence query --expired -o json` prints it, but in YAML.
- matchers: [alertname=Plain]
  comment: known issue
  startsAt: 2026-03-14T09:19:00Z
  endsAt: 2026-03-14T09:30:00Z
