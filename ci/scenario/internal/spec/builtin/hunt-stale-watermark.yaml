# A new leader has not heard of the last commit, and a follower that lacks it is fetching.
#
# It catches a leader that reports an end below its predecessor's (KIP-207), or lets that
# follower join the in-sync set (KAFKA-7128).
version: 1
name: hunt-stale-watermark
target:
  system: reference
  nodes: 5
  settings:
    replica.lag.time.max.ms: 4000
    broker.session.timeout.ms: 10000
workload:
  partitions: 1
  replicas: 3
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
require: [fresh-reads]  # each deposed leader is dead
faults:
  - {at: 500ms, do: move-controller}
  # Writes stall, and only the second replica copies those in flight.
  - {at: 500ms, do: cut, node: first, peer: third}
  # They are committed once the third has left the in-sync set, and the second is not told.
  - {at: 1500ms, do: cut, node: first, peer: second, one_way: true}
  - {at: 1500ms, do: wait, until: acks}
  # The end has been asked for by now. The second leads, and the third gets nothing from it.
  - {at: 3s, do: cut, node: second, peer: third, one_way: true}
  - {at: 3s, do: kill, node: first, evict: true}
  - {at: 4500ms, do: wait, until: in-sync, node: third, for: 1500ms}   # it should not be
  - {at: 4500ms, do: kill, node: second}
  - {at: 4500ms, do: wait, until: in-sync, node: third, for: 500ms}
expect:
  verdict: pass
  anomalies: []
