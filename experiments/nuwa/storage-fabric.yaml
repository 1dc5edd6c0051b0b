topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 8, rate: 100Gbps, delay: 1us}
switch: {buffer: 1MiB}
workload:
  - storage: {clients: 16, servers: 1, size: 32KiB, reads: 50%, depth: 8, duration: 40ms}
