- id: burnlatch-check
  name: burnlatch check
  description: Validate and lint Prometheus rule files
  entry: burnlatch check --lint-fatal --skip-other-files
  # It runs the installed binary, since a hook in Rust or Python would compile this repository.
  language: system
  types: [yaml]
  files: (^|/)(rules|alerts)/|(rules|alerts)\.ya?ml$
  # Test files are told by their content. A directory of tests may also hold rules that are wrong on purpose.
  exclude: (^|/)tests?/
  # One run sees every changed file, so that recording rules are followed across them.
  require_serial: true
