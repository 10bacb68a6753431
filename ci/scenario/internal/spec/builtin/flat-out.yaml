# As fast as the broker acknowledges: measures throughput.
#
# Messages queue up at this pace, so take latency from a fixed rate instead.
version: 1
name: flat-out
target:
  system: reference
  data_limit: 10GiB     # the most that a launched broker keeps on disk
workload:
  partitions: 6
  rate: max
  size: 1KiB
  warmup: 2s
  duration: 10s
  acks: all
  linger: 5ms           # fuller batches cost less for each message
