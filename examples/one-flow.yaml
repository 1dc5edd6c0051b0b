# One message across an idle fabric. Its slowdown is 1, since nothing is in its way.
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, delay: 1us}
workload:
  - flow: {src: h0, dst: h2, size: 1MB}
expect:
  - slowdown.mean < 1.01
  - retransmissions.total == 0
