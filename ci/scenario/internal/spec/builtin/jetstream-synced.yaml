# The power cut of jetstream-power-cut, with sync_interval: always: nothing acknowledged is lost.
#
# It needs Linux, FUSE and root.
version: 1
name: jetstream-synced
target:
  system: nats
  nodes: 3
  settings: {sync_interval: always}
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
  anomalies: []
  tolerated: [reordered]   # a message that is sent again may be overtaken
