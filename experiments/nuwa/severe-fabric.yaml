topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
switch: {buffer: 2MiB}
workload:
  - incast: {name: incast, senders: h16-h63, dst: h0, size: 64KB, flows_per_sender: 4}
  # Short flows between other hosts, which share only the fabric's links with the incast.
  - poisson: {name: bystanders, hosts: h1-h63, sizes: 4KB, load: 0.5%, duration: 1ms}
