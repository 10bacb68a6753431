# A RabbitMQ quorum queue fails over to a follower that is behind: nothing acknowledged is lost.
#
# These are the faults of "brokerlab run sentinel-loss". The leader confirms nothing
# while its followers stand still, so what dies with it has an unknown outcome. With
# "--acks 0 --require no-loss" nobody waits for a confirm, and the run fails.
version: 1
name: quorum-failover
target: {system: rabbitmq, nodes: 3}
workload:
  pattern: queue
  replicas: 3
  acks: all
  topic_settings: {queue-type: quorum}
  rate: 300
  size: 16KiB
  warmup: 1s
  duration: 6s
  max_lag: 1s           # what is measured here takes seconds, so a busy machine will do
faults:
  # On one machine followers are hardly ever behind, so they are made to be.
  - {at: 2s, do: pause, node: followers, for: 1700ms}
  - {at: 3500ms, do: kill, node: leader, evict: true, for: 500ms}
expect:
  verdict: pass
  anomalies: []
  tolerated: [repeated-processing]   # the worker's last acks die with the leader
