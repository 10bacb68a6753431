# The leader is killed under load: writes pause for an election, and nothing is lost.
#
# The report shows what the failover cost. Compare with "brokerlab run acks-1-loss".
version: 1
name: failover
target: {system: reference, nodes: 3}
workload:
  partitions: 6
  replicas: 3
  acks: all
  partitioner: round-robin   # so that every partition has traffic when its leader dies
  rate: 3000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 4s, do: kill, node: leader, for: 5s}
expect:
  verdict: pass
  anomalies: []
  tolerated: [repeated-processing]   # at least once, if the group's coordinator dies too
