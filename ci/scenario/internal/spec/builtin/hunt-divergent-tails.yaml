# Two leaders in a row die with writes that only some replicas have.
#
# It catches a leader that counts a diverged follower as caught up (KAFKA-13141), and a
# follower that keeps records of an epoch that its leader never had (KIP-279).
version: 1
name: hunt-divergent-tails
target:
  system: reference
  nodes: 5
  settings:
    replica.lag.time.max.ms: 30000
    broker.session.timeout.ms: 10000
workload:
  partitions: 1
  replicas: 3
  acks: all
  topic_settings:
    min.insync.replicas: 1
  assignment: fixed
  producers: 16         # each new leader gets their retries in another order
  rate: 100
  size: 2KiB
  batch_size: 3KiB      # a batch for each message, so that any two logs have the same boundaries
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 500ms, do: move-controller}
  # Writes stall. The third replica copies those in flight, and the second does not.
  - {at: 500ms, do: cut, node: first, peer: second}
  - {at: 1500ms, do: cut, node: second, peer: third, one_way: true}
  # The second leads, and gives the retries the same offsets in another order.
  - {at: 1500ms, do: kill, node: first, evict: true}
  - {at: 1500ms, do: wait, until: acks, for: 3s}   # none should come
  # The third leads, and its order is the one that is acknowledged.
  - {at: 1500ms, do: kill, node: second, evict: true}
  - {at: 1500ms, do: wait, until: acks}
  - {at: 1500ms, do: heal, node: second, peer: third}
  - {at: 1500ms, do: heal, node: second}
  - {at: 1500ms, do: wait, until: in-sync, node: second}
  # The log is read back from the second.
  - {at: 1500ms, do: kill, node: third, evict: true}
expect:
  verdict: pass
  anomalies: []
