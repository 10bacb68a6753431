# A commit is delayed, and ends the producer's next transaction (KAFKA-17754): the run fails.
#
# The first transaction protocol gives every transaction of a producer the same epoch, so the
# coordinator cannot tell which one an EndTxn is for. The second can: see late-commit-fenced.
# On any system but the reference broker, this needs Linux and root.
version: 1
name: late-commit
target:
  system: reference
  settings: {transaction.version: 1}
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
  verdict: fail
  anomalies: [aborted-read]
  tolerated: [precommitted-read, torn-transaction, lost, skipped, lost-processing, repeated-processing]
