topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
switch: {buffer: 1MiB}
workload:
  - incast: {senders: 32, dst: h0, size: 64KB, placement: random}
