version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - funlen
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    funlen:
      lines: 80
      statements: -1
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        only-launchers-import-the-broker:
          files: ["$all", "!$test", "!**/broker/**", "!**/cmd/**", "!**/ci/**", "!**/chaos/testbed/**"]
          deny:
            - pkg: github.com/brokerlab/brokerlab/broker
              desc: only cmd, ci and chaos/testbed may import the broker
        the-judge-shares-no-code-with-the-judged:
          files: ["**/linearizability/**", "**/ci/conformance/**", "!**/ci/conformance/matrix/**"]
          deny:
            - pkg: github.com/brokerlab/brokerlab/broker
              desc: checkers and conformance cases never import the broker
            - pkg: github.com/brokerlab/brokerlab/chaos
              desc: checkers and conformance cases never import the testbed
            - pkg: github.com/brokerlab/brokerlab/client
              desc: checkers and conformance cases must not compile the drivers
        the-matrix-reaches-brokers-through-the-testbed:
          files: ["**/ci/conformance/matrix/**"]
          deny:
            - pkg: github.com/brokerlab/brokerlab/broker
              desc: the matrix launches brokers as processes, through the testbed
        the-broker-imports-no-sibling:
          files: ["**/broker/**"]
          list-mode: lax
          allow: [github.com/brokerlab/brokerlab/broker]
          deny:
            - pkg: github.com/brokerlab/brokerlab
              desc: the broker imports no sibling package
        history-imports-nothing-of-ours:
          files: ["**/linearizability/history/**"]
          list-mode: lax
          allow: [github.com/brokerlab/brokerlab/linearizability/history]
          deny:
            - pkg: github.com/brokerlab/brokerlab
              desc: history imports nothing of ours
        loadgen-knows-no-driver:
          files: ["**/loadgen/**"]
          deny:
            - pkg: github.com/brokerlab/brokerlab/client/drivers
              desc: loadgen knows the driver contract and no driver
            - pkg: github.com/twmb/franz-go
              desc: loadgen knows the driver contract and no driver
  exclusions:
    rules:
      # Tables of cases are long by nature.
      - path: _test\.go
        linters: [funlen]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
