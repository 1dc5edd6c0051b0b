# 16 hosts with full bisection. The sweeps give the workload.
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
system: dlbf
series: {interval: 100us}
