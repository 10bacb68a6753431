# A leader that is cut off gives up on its followers before the controller gives up on it.
#
# It catches a leader that shrinks the in-sync set without the controller, and acknowledges
# alone (KIP-497).
version: 1
name: hunt-isolated-leader
target:
  system: reference
  nodes: 3
  settings:
    replica.lag.time.max.ms: 1000
    broker.session.timeout.ms: 4000
workload:
  partitions: 1
  replicas: 3
  acks: all
  topic_settings:
    min.insync.replicas: 1
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 1s, do: isolate, node: leader, settled: true, evict: true, for: 100ms}
expect:
  verdict: pass
  anomalies: []
  # A deposed leader may give its old end until it learns that it is deposed.
  tolerated: [end-regression]
