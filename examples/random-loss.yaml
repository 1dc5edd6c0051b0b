# Web search traffic over uplinks that lose one frame in a thousand. To compare ways to recover:
#   rocelab sweep examples/random-loss.yaml --vary recovery=gbn,sr,irn --seeds 3
topology:
  leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
workload:
  - poisson: {sizes: websearch, load: 30%, duration: 2ms}
faults:
  - {from: "leaf*", to: "spine*", action: drop, probability: 0.1%}
expect:
  - flows.unfinished == 0
