# Transactions abort while consumers wait at the end of the log: none of their messages is delivered.
version: 1
name: hunt-aborts
target: reference
workload:
  delivery: exactly-once
  partitions: 2
  producers: 2
  aborts: 40%
  rate: 100
  size: 100B
  warmup: 1s
  duration: 5s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
expect:
  verdict: pass
  anomalies: []
