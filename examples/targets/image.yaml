# A broker in an image, here one from: docker build --tag brokerlab .
version: 1
name: brokerlab in containers
image: brokerlab
nodes: 3
ports: [peer]
peers:
  all: ${id}=${host}:${port.peer}
command:
  - brokerlab
  - serve
  - --node-id=${id}
  - --listen=${host}:${port}
  - --peers=${peers.all}
  - --data-dir=${dir}
  - --set=${settings}
