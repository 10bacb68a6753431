# The failover of sentinel-loss, with every write waiting for both replicas: nothing acknowledged is lost.
#
# Redis does not promise this, so the scenario requires it. The price is that
# writes stall until the old primary is back as a replica.
version: 1
name: sentinel-wait
target:
  system: redis-sentinel
  nodes: 3
  settings: {appendonly: "yes", appendfsync: "no", min-replicas-to-write: 2}
workload:
  topic_settings: {wait: 2}
  rate: 400
  size: 16KiB
  warmup: 1s
  duration: 6s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
require: [no-loss]
faults:
  - {at: 2s, do: pause, node: followers, for: 1700ms}
  - {at: 3500ms, do: kill, node: leader, evict: true, for: 500ms}
expect:
  verdict: pass
  anomalies: []
