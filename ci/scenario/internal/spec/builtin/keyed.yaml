# Keyed messages between several producers and consumers: checks order per key.
version: 1
name: keyed
target: reference
workload:
  partitions: 12
  producers: 4
  subscriptions: 2      # each receives every message
  consumers: 3          # per subscription; they share its partitions
  keys: 1000            # equal keys go to one partition
  key_order: random     # or round-robin
  rate: 10000
  size: 256B
  warmup: 2s
  duration: 10s
  acks: all
require: [no-loss, no-duplicates, order]
