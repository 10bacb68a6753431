# Apache Kafka 4 in KRaft mode, from the jars under KAFKA_HOME.
# "--target kafka" launches much the same; this file is a pattern for brokers like it.
version: 1
name: Apache Kafka
nodes: 3
ports: [controller]
peers:
  voters: ${id}@${host}:${port.controller}

short_timers: true
settings:
  offsets.topic.num.partitions: 6
  transaction.state.log.num.partitions: 6

files:
  server.properties: |
    process.roles=broker,controller
    node.id=${id}
    listeners=PLAINTEXT://${host}:${port},CONTROLLER://${host}:${port.controller}
    advertised.listeners=PLAINTEXT://${host}:${port}
    controller.listener.names=CONTROLLER
    controller.quorum.voters=${peers.voters}
    log.dirs=data
    offsets.topic.replication.factor=${replicas}
    transaction.state.log.replication.factor=${replicas}
    transaction.state.log.min.isr=1
    ${settings}

env:
  CLASSPATH: ${env.KAFKA_HOME}/libs/*
setup: [java, kafka.tools.StorageTool, format, "--cluster-id=${cluster_id}", --config, server.properties]
command: [java, -Xmx1G, "-XX:-UsePerfData", -Dlog4j2.level=INFO, kafka.Kafka, server.properties]
ready:
  timeout: 3m
