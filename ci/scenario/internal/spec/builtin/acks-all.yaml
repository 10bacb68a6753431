# The leader dies ahead of its followers as in acks-1-loss, but with acks=all: nothing is lost.
version: 1
name: acks-all
target: {system: reference, nodes: 3}
workload:
  partitions: 3
  replicas: 3
  acks: all
  topic_settings:
    min.insync.replicas: 2
  partitioner: round-robin
  rate: 3000
  size: 256B
  warmup: 2s
  duration: 8s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  # On one machine followers are hardly ever behind, so they are made to be.
  - {at: 3s, do: pause, node: followers, for: 1200ms}
  - {at: 4s, do: kill, node: leader, evict: true, for: 500ms}
expect:
  verdict: pass
  anomalies: []
  # A node that was paused may answer with old offsets until it learns that it is deposed.
  tolerated: [repeated-processing, offset-regression, end-regression]
