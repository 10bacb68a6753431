# Consumers process, then commit, and crash in between: messages repeat, and none is lost.
#
# The repeats are allowed. "--require no-duplicates" turns them into a failure.
version: 1
name: at-least-once
target: reference
workload:
  delivery: at-least-once
  consumers: 3
  crashes: 3            # each with messages processed and not committed
  rebalances: 2         # a consumer joins, and later leaves
  rate: 5000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # a crash adds as much to the latency
expect:
  verdict: pass
  anomalies: [repeated-processing]
