# Both replicas stop cleanly, one's log is cut short, and that one returns first.
#
# It catches a damaged replica that is elected, and has the sound one drop what it lacks.
version: 1
name: hunt-damaged-replica
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 2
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
  - {at: 2s, do: stop, node: second, evict: true}
  - {at: 2s, do: stop, node: first}
  - {at: 2s, do: truncate-file, node: first}
  - {at: 2s, do: heal, node: first}
  - {at: 2s, do: wait, until: in-sync, node: first, for: 1s}   # it should not be
expect:
  verdict: pass
  anomalies: []
