# Consumers commit, then process, and crash in between: messages are lost, and none repeats.
#
# The loss is allowed. "--require no-loss" turns it into a failure.
version: 1
name: at-most-once
target: reference
workload:
  delivery: at-most-once
  consumers: 3
  crashes: 3            # each after a commit, with its messages unprocessed
  rebalances: 2         # a consumer joins, and later leaves
  rate: 5000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # a crash adds as much to the latency
expect:
  verdict: pass
  anomalies: [lost-processing]
