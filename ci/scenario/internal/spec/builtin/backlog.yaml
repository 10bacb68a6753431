# Consumers pause until 200 MiB wait for them, and then catch up while the load goes on.
version: 1
name: backlog
target: reference
workload:
  rate: 20000
  size: 1KiB
  backlog: 200MiB       # about 10 s of this load
  warmup: 2s
  duration: 3s          # counted from when the backlog has drained
