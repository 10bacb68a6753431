# The smallest useful target file: brokerlab's own broker, launched as anyone's would be.
version: 1
name: brokerlab serve
fixed_nodes: 1
command:
  - ${env.BROKERLAB:-brokerlab}
  - serve
  - --listen=${host}:${port}
  - --data-dir=${dir}
  - --set=${settings}
