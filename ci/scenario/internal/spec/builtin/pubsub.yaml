# Two publishers and three subscribers: each gets every message, in each publisher's order.
#
# Some systems never promise that. "--require no-loss" demands it of them.
version: 1
name: pubsub
target: reference
workload:
  pattern: pubsub
  producers: 2
  subscriptions: 3
  rate: 5000
  size: 256B
  warmup: 2s
  duration: 10s
