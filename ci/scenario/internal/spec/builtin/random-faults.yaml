# Faults at random, one at a time, on a cluster that should withstand each: nothing is lost.
#
# Every run draws a new seed. Its folder's scenario.yaml holds the schedule that it
# was dealt, and replays it. For a real search, add "--duration 10m". On any system
# but the reference broker, this needs Linux and root.
version: 1
name: random-faults
seed: random
target: {system: reference, nodes: 3}
workload:
  partitions: 6
  replicas: 3
  consumers: 2
  acks: all
  partitioner: round-robin
  rate: 2000
  size: 256B
  warmup: 1s
  duration: 12s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
random_faults: [kill, stop, pause, isolate, cut, delay, reset, drop-reply, crash-consumer, crash-producer]
expect:
  verdict: pass
  anomalies: []
  # A deposed node may answer with old offsets until it learns that it is deposed.
  tolerated: [repeated-processing, offset-regression, end-regression]
