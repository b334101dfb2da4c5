version: "2"
run:
  allow-parallel-runners: true
  tests: true
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      allow-unused: true # what unparam reports depends on the build tags
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
