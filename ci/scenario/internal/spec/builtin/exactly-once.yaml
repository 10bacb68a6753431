# Transactions around output and offsets, through crashes, aborts and a zombie: nothing is lost or repeated.
version: 1
name: exactly-once
target: reference
workload:
  delivery: exactly-once
  consumers: 3
  crashes: 2            # each with a transaction open
  rebalances: 2         # a consumer joins, and later leaves
  zombies: 1            # a consumer is replaced, and then tries to commit
  aborts: 10%           # of the producers' transactions
  rate: 5000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # a crash adds as much to the latency
expect:
  verdict: pass
  anomalies: []
