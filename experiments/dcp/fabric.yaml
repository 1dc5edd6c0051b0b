# The paper's fabric at an eighth of its hosts, with the same 1 MB of buffer a port.
topology:
  leaf_spine: {leaves: 4, spines: 8, hosts_per_leaf: 8, rate: 100Gbps, delay: 1us}
switch: {buffer: 16MB}
workload:
  - poisson: {sizes: websearch, load: 30%, duration: 2ms}
