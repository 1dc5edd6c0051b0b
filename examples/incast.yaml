# Bursts of twelve senders to one receiver, over background traffic, on switches with a small buffer.
#   rocelab sweep examples/incast.yaml --vary system=roce-lossy,roce-pfc,irn --seeds 3
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
switch: {buffer: 2MB}
warmup: 200us
workload:
  - poisson: {name: background, sizes: hadoop, load: 30%, duration: 2ms}
  - incast: {name: bursts, senders: 12, dst: random, size: 250KB, load: 3%, duration: 2ms}
expect:
  - flows.unfinished == 0
