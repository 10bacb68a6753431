# Workers share quick tasks and a few slow ones, with poison and a crash.
#
# The report shows the wait behind slow tasks, how busy the workers were, the
# time to redelivery and the dead letters. To compare systems like with like:
#   brokerlab run task-queue --target rabbitmq --durability disk
version: 1
name: task-queue
target: reference
workload:
  pattern: queue
  delivery: at-least-once   # a task is acknowledged after it has run
  consumers: 4
  partitions: 4             # on Kafka, one for each worker
  partitioner: round-robin
  prefetch: 8               # try 1: what a worker holds waits behind its slow task
  ack_wait: 3s              # how long a crashed worker keeps its tasks, where time decides
  task_time: 5ms
  slow_tasks: 1%
  slow_task_time: 400ms
  failures: 2%              # fail once, and then succeed
  poison: 0.05%             # one in 2,000 fails every time
  max_deliveries: 3
  crashes: 1
  rate: 200
  size: 256B
  warmup: 2s
  duration: 18s
  max_lag: 1s               # a slow task adds nearly as much to the latency
