# A group grows from fewer consumers than partitions, to as many, to more: only the first step helps.
#
# Each consumer takes 2 ms over a message, so two fall behind, four catch up, and
# the fifth and sixth get no partition.
version: 1
name: scale-consumers
target: reference
workload:
  partitions: 4
  consumers: 2
  partitioner: round-robin
  rate: 1400
  size: 256B
  warmup: 1s
  duration: 11s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 1s, do: slow-consumer, delay: 2ms, count: 6}
  - {at: 4s, do: add-consumer, count: 2}
  - {at: 8s, do: add-consumer, count: 2}
expect:
  verdict: pass
  anomalies: []
  tolerated: [repeated-processing]   # at least once, if a rebalance overtakes a commit
