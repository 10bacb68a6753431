# Three nodes of the reference broker, for clients on this machine:
#
#   docker compose up --build --detach
#   go run ./cmd/brokerlab run --target kafka://127.0.0.1:19092
#   docker compose down --volumes
#
# The broker has no authentication, so its ports are published on loopback only.
name: brokerlab

services:
  node-1:
    build: .
    command:
      - serve
      - --node-id=1
      - --listen=0.0.0.0:9092
      - --advertise=127.0.0.1:19092
      - --peers=1=node-1:9093,2=node-2:9093,3=node-3:9093
      - --data-dir=/data
      - --set=default.replication.factor=3
      - --set=min.insync.replicas=2
    ports: ["127.0.0.1:19092:9092"]
    volumes: ["node-1:/data"]
    # A node takes up to 10 seconds to hand its partitions over.
    stop_grace_period: 30s

  node-2:
    build: .
    command:
      - serve
      - --node-id=2
      - --listen=0.0.0.0:9092
      - --advertise=127.0.0.1:29092
      - --peers=1=node-1:9093,2=node-2:9093,3=node-3:9093
      - --data-dir=/data
      - --set=default.replication.factor=3
      - --set=min.insync.replicas=2
    ports: ["127.0.0.1:29092:9092"]
    volumes: ["node-2:/data"]
    # A node takes up to 10 seconds to hand its partitions over.
    stop_grace_period: 30s

  node-3:
    build: .
    command:
      - serve
      - --node-id=3
      - --listen=0.0.0.0:9092
      - --advertise=127.0.0.1:39092
      - --peers=1=node-1:9093,2=node-2:9093,3=node-3:9093
      - --data-dir=/data
      - --set=default.replication.factor=3
      - --set=min.insync.replicas=2
    ports: ["127.0.0.1:39092:9092"]
    volumes: ["node-3:/data"]
    # A node takes up to 10 seconds to hand its partitions over.
    stop_grace_period: 30s

volumes:
  node-1:
  node-2:
  node-3:
