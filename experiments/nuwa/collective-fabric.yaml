# The leaves are 2:1 oversubscribed. With a link for each flow, a ring would lose nothing.
topology:
  leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
switch: {buffer: 1MiB}
workload:
  - allreduce: {hosts: 4, groups: 4, placement: spread, size: 4MB}
