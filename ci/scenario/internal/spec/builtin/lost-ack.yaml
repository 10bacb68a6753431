# Acknowledgements are lost on the way, and the producer sends again: messages are written twice.
#
# Without idempotence the settings allow that. With it there are no duplicates: see
# lost-ack-idempotent. On any system but the reference broker, this needs Linux and root.
version: 1
name: lost-ack
target: reference
workload:
  acks: all
  idempotence: false
  rate: 3000
  size: 256B
  warmup: 2s
  duration: 5s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  - {at: 3s, do: drop-reply, request: Produce, count: 3, for: 2s}
expect:
  verdict: pass
  anomalies: [duplicate]
  tolerated: [reordered, repeated-processing]
