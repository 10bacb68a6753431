# A replica leaves the in-sync set, and then every node loses power. All writes are synced.
#
# It catches a metadata quorum that acknowledges before it syncs (KAFKA-10533), and so
# forgets that the replica is behind.
version: 1
name: hunt-forgotten-shrink
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 3
  acks: all
  topic_settings:
    min.insync.replicas: 2
    flush.messages: 1
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  # A restart gets the topic onto the disk of even such a quorum.
  - {at: 500ms, do: restart, node: third}
  - {at: 500ms, do: stop, node: second, settled: true, evict: true}
  - {at: 500ms, do: wait, until: acks}
  - {at: 1s, do: power-cut, node: all}
  - {at: 1s, do: heal, node: all}
expect:
  verdict: pass
  anomalies: []
