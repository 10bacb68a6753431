# Every node loses power at once, without fsync: acknowledged messages are lost.
#
# The settings allow that, so the run passes. Its twin power-cut-synced loses nothing.
# On any system but the reference broker, this needs Linux, FUSE and root.
version: 1
name: power-cut
target: {system: reference, nodes: 3}
workload:
  partitions: 3
  replicas: 3
  acks: all
  partitioner: round-robin
  rate: 2000
  size: 256B
  warmup: 2s
  duration: 8s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 4s, do: power-cut, node: all, for: 1s}
expect:
  verdict: pass
  anomalies: [lost, inconsistent-offset]   # their offsets go to other messages
  tolerated: [skipped, rewound, end-regression, offset-regression, repeated-processing]
