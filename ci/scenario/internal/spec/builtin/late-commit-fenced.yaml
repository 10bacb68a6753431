# Commits are delayed as in late-commit, and the second transaction protocol (KIP-890) refuses them.
#
# On any system but the reference broker, this needs Linux and root.
version: 1
name: late-commit-fenced
target:
  system: reference
  settings: {transaction.version: 2}
workload:
  delivery: exactly-once
  producers: 4
  partitions: 2
  commit_interval: 1s   # a late commit nearly always finds a transaction open
  rate: 400
  size: 100B
  warmup: 2s
  duration: 8s
  max_lag: 2s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 2s, do: hold-request, request: EndTxn, count: 4, for: 2500ms}
  - {at: 5s, do: hold-request, request: EndTxn, count: 4, for: 2500ms, settled: true}
  - {at: 8s, do: hold-request, request: EndTxn, count: 4, for: 2500ms, settled: true}
expect:
  verdict: pass
  anomalies: []
