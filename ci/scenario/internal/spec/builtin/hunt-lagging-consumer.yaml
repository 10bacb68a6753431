# A consumer falls behind by many times its fetch size: the limit holds records back, and drops none.
version: 1
name: hunt-lagging-consumer
target: reference
workload:
  partitions: 1
  fetch_size: 4KiB
  batch_size: 2KiB      # several batches fit in a fetch
  rate: 200
  size: 256B
  warmup: 1s
  duration: 3s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 1s, do: slow-consumer, delay: 50ms, for: 2s}
expect:
  verdict: pass
  anomalies: []
