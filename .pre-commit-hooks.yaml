- id: burnlatch-check
  name: burnlatch check
  description: Validate and lint Prometheus rule files
  entry: burnlatch check --lint-fatal
  language: rust
  types: [yaml]
  files: (^|/)(rules|alerts)/|(rules|alerts)\.ya?ml$
  exclude: (^|[/._-])tests?[/._-]
  # One run sees every changed file, so that recording rules are followed across them.
  require_serial: true
