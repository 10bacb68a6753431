# The in-sync set shrinks to the leader, which loses power and is the first to return.
#
# It catches a commit below min.insync.replicas (KAFKA-15583), and the election of a replica
# that lost its unsynced writes (KIP-966). Apache Kafka needs eligible leader replicas for
# this.
version: 1
name: hunt-last-replica-standing
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 2
  acks: all
  topic_settings:
    min.insync.replicas: 2
  assignment: fixed
  producers: 4          # five batches each are in flight when the writes stall
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  # Writes stall, and those in flight are on the leader alone.
  - {at: 1s, do: pause, node: second, evict: true}
  - {at: 1s, do: wait, until: acks, for: 1s}   # none should come
  - {at: 1s, do: power-cut, node: first}
  - {at: 1s, do: heal, node: first}
  - {at: 1s, do: wait, until: in-sync, node: first, for: 1s}   # it should not be
expect:
  verdict: pass
  anomalies: []
