# Bank transfers through three topics, with crashes: checks that money is conserved.
#
# --delivery at-most-once               loses money
# --delivery at-least-once              makes money
# --set workload.guard=idempotent       is exact
# --set workload.guard=deduplication    is exact
version: 1
name: bank
target: reference
workload:
  pattern: pipeline
  guard: transactions   # or none, idempotent, deduplication
  accounts: 100
  consumers: 2          # for each stage
  crashes: 4
  rebalances: 2
  rate: 2000            # transfers a second
  size: 100B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # a crash adds as much to the latency
expect:
  verdict: pass
  anomalies: []
