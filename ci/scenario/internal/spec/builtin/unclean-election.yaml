# A replica that is behind is elected: messages are lost in spite of acks=all.
#
# The settings allow that, so the run passes. "--require no-loss" turns it into a
# failure. Its twin clean-election loses nothing.
version: 1
name: unclean-election
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 2           # the third node keeps the controller's quorum alive
  acks: all
  topic_settings:
    min.insync.replicas: 1
    unclean.leader.election.enable: true
  rate: 2000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  # The follower drops out of the in-sync set, and the leader acknowledges alone.
  - {at: 2s, do: pause, node: follower, evict: true, for: 1700ms}
  # Then only the follower is left to lead.
  - {at: 3500ms, do: kill, node: leader, evict: true, for: 200ms}
expect:
  verdict: pass
  anomalies: [lost, inconsistent-offset]   # the new leader gives their offsets to other messages
  tolerated: [skipped, rewound, end-regression, offset-regression, repeated-processing]
