# The disk is full just as the log needs a new segment: no write that failed is acknowledged.
#
# A broker may outlive that failure, so its producers' retries meet whatever it left behind.
# This needs Linux, root and /dev/fuse.
version: 1
name: hunt-full-disk
target: reference
workload:
  partitions: 4
  partitioner: round-robin
  topic_settings: {segment.ms: 1, flush.messages: 1}   # a segment for each batch
  rate: 20
  size: 100B
  warmup: 1s
  duration: 5s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 2s, do: disk-full, for: 3s}
expect:
  verdict: pass
  anomalies: []
  tolerated: [repeated-processing]   # commits fail too
