workload: {idempotence: false, rate: 500, size: 100B, warmup: 0s, duration: 1s, max_lag: 1m}
faults:
  - {at: 0s, do: drop-reply, for: 2s}
expect:
  anomalies: [duplicate]
  tolerated: [reordered, repeated-processing]
