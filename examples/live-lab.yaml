# A fabric slow enough for the wall clock:
#   sudo lab-up examples/live-lab.yaml
#   sudo rocelab run examples/live-lab.yaml --lab lab
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Mbps, delay: 250us}
recovery: irn
workload:
  - incast: {senders: 3, dst: h3, size: 500KB}
