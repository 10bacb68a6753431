# The group's coordinator is killed while its consumer is away: it reloads the last commits, and no older ones.
version: 1
name: hunt-coordinator-reload
target: reference
workload:
  partitions: 2
  partitioner: round-robin
  rate: 200
  size: 100B
  warmup: 1s
  duration: 6s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 3s, do: crash-consumer, for: 3s}   # so that no new commit hides what was loaded
  - {at: 3500ms, do: kill, node: coordinator, for: 500ms}
expect:
  verdict: pass
  anomalies: []
  tolerated: [repeated-processing]
