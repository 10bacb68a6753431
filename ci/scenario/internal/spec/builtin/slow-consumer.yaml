# One of three consumers slows down: its backlog grows and then drains, and the producers do not notice.
version: 1
name: slow-consumer
target: reference
workload:
  partitions: 6
  consumers: 3
  partitioner: round-robin
  rate: 3000            # 1,000 a second for each consumer
  size: 256B
  warmup: 2s
  duration: 8s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 3s, do: slow-consumer, delay: 4ms, for: 4s}   # so it manages 250 a second
expect:
  verdict: pass
  anomalies: []
