# A fixed rate that one small node holds: measures latency.
#
# Every value here is the default, so delete the lines that you do not change.
# Flags override keys, and "brokerlab run FILE --dry-run" shows every key.
version: 1
name: steady
target: reference       # a system to launch, or a URL such as kafka://host:9092
workload:
  topics: 1
  partitions: 6         # per topic
  replicas: auto        # three, or one for each node of a smaller cluster
  producers: 1          # per topic
  subscriptions: 1      # per topic; each receives every message
  consumers: 1          # per subscription; they share its partitions
  rate: 20000           # messages a second over all topics, or max
  size: 1KiB
  warmup: 2s            # verified, but left out of the figures
  duration: 10s
  acks: all             # 0, 1 or all
  compression: none     # none, gzip, snappy, lz4 or zstd
  linger: 1ms           # how long a producer waits to fill a batch

# Demand more than the settings promise:
# require: [no-loss, no-duplicates, order]

# Fail a run that is too slow:
# expect:
#   end_to_end_p99: 50ms
#   throughput: 19000
