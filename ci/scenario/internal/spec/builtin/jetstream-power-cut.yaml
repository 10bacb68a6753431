# Every JetStream server loses power, at the default sync interval: acknowledged messages are lost.
#
# The settings allow that, so the run passes. "--require no-loss" turns it into a failure.
# Its twin jetstream-synced loses nothing. Both need Linux, FUSE and root.
version: 1
name: jetstream-power-cut
target: {system: nats, nodes: 3}
workload:
  replicas: 3
  rate: 300
  size: 256B
  warmup: 1s
  duration: 6s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 3s, do: power-cut, node: all, for: 1s}
expect:
  verdict: pass
  anomalies: [lost, inconsistent-offset]   # their sequence numbers go to other messages
  tolerated: [skipped, rewound, end-regression, reordered]
