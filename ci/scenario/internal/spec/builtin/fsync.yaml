# Every acknowledgement waits for the disk: measures the cost of fsync.
#
# Compare with "brokerlab run steady --rate 2000 --partitions 1".
version: 1
name: fsync
target: reference
workload:
  partitions: 1         # each partition is synced by itself
  rate: 2000
  size: 1KiB
  warmup: 2s
  duration: 10s
  acks: all
  topic_settings:       # the broker's own settings for each topic
    flush.messages: 1
require: [no-loss]
