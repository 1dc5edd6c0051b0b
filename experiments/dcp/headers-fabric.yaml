topology:
  leaf_spine: {leaves: 16, spines: 16, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
system: dcp
switch: {buffer: 32MB}
workload:
  - incast: {senders: 128, dst: h0, size: 64KB}
