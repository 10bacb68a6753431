# Each node in turn is shut down and started, as in an upgrade: nothing is lost.
version: 1
name: rolling-restart
target: {system: reference, nodes: 3}
workload:
  partitions: 6
  replicas: 3
  acks: all
  partitioner: round-robin
  rate: 3000
  size: 256B
  warmup: 2s
  duration: 8s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 3s, do: rolling-restart, for: 1s}   # each is down for 1 s, and catches up before the next goes
expect:
  verdict: pass
  anomalies: []
  tolerated: [repeated-processing]   # at least once, while the group's coordinator moves
