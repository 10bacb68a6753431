# Every node loses power as in power-cut, but each write is synced: nothing is lost.
#
# On any system but the reference broker, this needs Linux, FUSE and root.
version: 1
name: power-cut-synced
target: {system: reference, nodes: 3}
workload:
  partitions: 3
  replicas: 3
  acks: all
  topic_settings:
    flush.messages: 1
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
  anomalies: []
  tolerated: [repeated-processing, offset-regression]   # the group's offsets are not synced
