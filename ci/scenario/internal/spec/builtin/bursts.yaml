# Bursts of Poisson traffic with mixed sizes and hot keys, where a steady load would flatter.
version: 1
name: bursts
target: reference
workload:
  rate: 20000           # during a burst
  shape: bursts         # or constant, ramp, steps
  burst_every: 1s
  burst_length: 200ms
  base_load: 10%        # of the rate, between bursts
  arrivals: poisson     # or even
  size: 90% 100B..1KiB + 10% 4KiB..16KiB
  keys: 1000
  key_order: zipf
  warmup: 2s
  duration: 10s
