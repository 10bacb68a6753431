# A lone node that syncs every write loses power, soon after it made its log.
#
# It catches a new segment whose directory is not synced (KAFKA-3968). Only the reference
# broker's disk is strict enough for that; on others it finds data that is not synced.
version: 1
name: hunt-synced-power-cut
target: {system: reference, nodes: 1}
workload:
  partitions: 1
  replicas: 1
  acks: all
  topic_settings:
    flush.messages: 1
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 1s, do: power-cut, node: all, for: 100ms}
expect:
  verdict: pass
  anomalies: []
