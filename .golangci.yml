version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Their errors stay with the writer, or concern a terminal.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
    gocritic:
      # The hot path appends to one slice for another on purpose, to reuse its memory.
      disabled-checks: [appendAssign]
    misspell:
      ignore-rules: [strat] # htsim's flag
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Naming an embedded field can be clearer. The ST checks repeat revive.
      checks: [all, -QF1008, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    rules:
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'
      - linters: [gocognit, unparam]
        path: _test\.go
      - text: '^stringsbuilder:'
        path: _test\.go

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/rocelab/rocelab]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
