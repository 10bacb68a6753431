# One write fails, the disk then works again, and the node is restarted.
#
# It catches a log that goes on acknowledging behind a hole, which recovery cuts it at
# (KAFKA-10778). It needs Linux, FUSE and root.
version: 1
name: hunt-failed-write
target: {system: reference, nodes: 1}
workload:
  partitions: 1
  replicas: 1
  acks: all
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 1s, do: io-error, node: all, count: 1}
  - {at: 1500ms, do: wait, until: acks, for: 2s}   # a broker may refuse until it restarts
  - {at: 1500ms, do: heal, node: all}
expect:
  verdict: pass
  anomalies: []
