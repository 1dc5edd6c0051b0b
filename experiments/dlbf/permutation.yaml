# 128 hosts with full bisection. Each sends 4 MB to a random other one.
topology:
  leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
system: dlbf
series: {interval: 100us}
workload:
  - permutation: {size: 4MB}
