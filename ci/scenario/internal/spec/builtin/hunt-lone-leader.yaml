# A leader acknowledges alone and dies, and only a replica that is behind is left.
#
# It catches an unclean election that the settings forbid. The partition must wait for its
# leader.
version: 1
name: hunt-lone-leader
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 2
  acks: all
  topic_settings:
    min.insync.replicas: 1
    unclean.leader.election.enable: false
  assignment: fixed
  rate: 200
  size: 256B
  warmup: 0s
  duration: 2s
  max_lag: 5s           # no speed is measured, so a busy machine will do
faults:
  - {at: 1s, do: stop, node: second, evict: true}
  - {at: 1s, do: wait, until: acks}
  - {at: 1s, do: kill, node: first}
  - {at: 1s, do: heal, node: second}
  - {at: 1s, do: wait, until: acks, for: 4s}   # none should come
expect:
  verdict: pass
  anomalies: []
