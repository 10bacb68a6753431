# Only a replica that is behind is left, as in unclean-election, but it may not lead: nothing is lost.
#
# The price is that the partition takes no writes until its leader is back.
version: 1
name: clean-election
target: {system: reference, nodes: 3}
workload:
  partitions: 1
  replicas: 2           # the third node keeps the controller's quorum alive
  acks: all
  topic_settings:
    min.insync.replicas: 1
    unclean.leader.election.enable: false
  rate: 2000
  size: 256B
  warmup: 2s
  duration: 10s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  # The follower drops out of the in-sync set, and the leader acknowledges alone.
  - {at: 2s, do: pause, node: follower, evict: true, for: 1700ms}
  # Then only the follower is left, for long enough to be elected if it could be.
  - {at: 3500ms, do: kill, node: leader, for: 8s}
expect:
  verdict: pass
  anomalies: []
  # A node that was paused may answer with old offsets until it learns that it is deposed.
  tolerated: [repeated-processing, offset-regression, end-regression]
