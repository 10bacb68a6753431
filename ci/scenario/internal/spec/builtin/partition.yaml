# The leader is cut off from the other nodes, but not from clients: nothing is lost.
#
# It goes on taking writes that it cannot acknowledge, and must drop them when it
# is back. On any system but the reference broker, this needs Linux and root.
version: 1
name: partition
target: {system: reference, nodes: 3}
workload:
  partitions: 6
  replicas: 3
  acks: all
  partitioner: round-robin
  rate: 3000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 4s, do: split, node: leader, evict: true, for: 2s}
expect:
  verdict: pass
  anomalies: []
  # A deposed node may answer with old offsets until it learns that it is deposed.
  tolerated: [repeated-processing, offset-regression, end-regression]
