# With acks=1 the leader dies ahead of its followers: acknowledged messages are lost.
#
# The settings allow that, so the run passes. "--require no-loss" turns it into a
# failure. Its twin acks-all loses nothing.
version: 1
name: acks-1-loss
target: {system: reference, nodes: 3}
workload:
  partitions: 3
  replicas: 3
  acks: 1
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
  anomalies: [lost, inconsistent-offset]   # the new leader gives their offsets to other messages
  tolerated: [duplicate, reordered, repeated-processing, offset-regression, end-regression]
