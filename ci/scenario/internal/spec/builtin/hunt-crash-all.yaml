# Every node is killed at once, and no disk loses anything.
#
# It catches a replica that drops what lies above its saved high watermark when it starts
# (KIP-101).
version: 1
name: hunt-crash-all
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 3
  acks: all
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 1s, do: kill, node: all, for: 100ms}
expect:
  verdict: pass
  anomalies: []
