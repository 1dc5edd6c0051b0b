# Four training jobs, each with one host on every leaf: a ring all-reduce, and then an all-to-all.
#   rocelab sweep examples/collectives.yaml --vary lb=ecmp,adaptive --vary recovery=gbn,irn
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
system: roce-pfc
workload:
  - allreduce: {name: gradients, hosts: 4, groups: 4, placement: spread, size: 4MB}
  - alltoall: {after: gradients, hosts: 4, groups: 4, placement: spread, size: 2MB}
expect:
  - flows.unfinished == 0
  - drops.buffer == 0
