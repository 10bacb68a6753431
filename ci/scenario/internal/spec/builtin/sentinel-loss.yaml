# Redis under Sentinel fails over to a replica that is behind: acknowledged messages are lost.
#
# Replication is asynchronous, so the run passes. "--require no-loss" turns it into
# a failure. Compare with "brokerlab run sentinel-wait".
version: 1
name: sentinel-loss
target:
  system: redis-sentinel
  nodes: 3
  settings: {appendonly: "yes", appendfsync: "no"}   # the crash alone would lose nothing
workload:
  acks: 1
  rate: 400
  size: 16KiB           # enough to overflow the sockets, from which a paused replica would catch up
  warmup: 1s
  duration: 6s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  # On one machine replicas are hardly ever behind, so they are made to be.
  - {at: 2s, do: pause, node: followers, for: 1700ms}
  - {at: 3500ms, do: kill, node: leader, evict: true, for: 500ms}
expect:
  verdict: pass
  anomalies: [lost, inconsistent-offset]   # the new primary gives their ids to other messages
  tolerated: [skipped, rewound, end-regression]
