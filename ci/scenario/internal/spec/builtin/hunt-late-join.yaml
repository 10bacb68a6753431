# A follower loses its disk while the request to add it to the in-sync set is on its way.
#
# It catches a controller that grants the request all the same, and then elects the empty
# replica (KIP-903).
version: 1
name: hunt-late-join
target:
  system: reference
  nodes: 5
  settings:
    replica.lag.time.max.ms: 30000
    broker.session.timeout.ms: 20000
workload:
  partitions: 1
  replicas: 3
  acks: all
  topic_settings:
    min.insync.replicas: 2
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 500ms, do: move-controller}
  # The second replica leaves the in-sync set, and comes back unable to fetch.
  - {at: 500ms, do: stop, node: second, evict: true}
  - {at: 500ms, do: cut, node: first, peer: second}
  - {at: 500ms, do: heal, node: second}
  - {at: 500ms, do: wait, until: acks}
  # It catches up, and the leader cannot get its request through.
  - {at: 1s, do: cut, node: first, peer: controller}
  - {at: 1s, do: heal, node: first, peer: second}
  - {at: 2500ms, do: cut, node: first, peer: second}
  - {at: 2500ms, do: wipe, node: second}
  - {at: 2500ms, do: heal, node: second}
  - {at: 2500ms, do: heal, node: first, peer: controller}
  - {at: 2500ms, do: wait, until: in-sync, node: second, for: 6s}   # it should not be
  - {at: 2500ms, do: kill, node: first, evict: true}
expect:
  verdict: pass
  anomalies: []
