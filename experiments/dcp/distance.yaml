scenario: fabric.yaml
seeds: 2
set:
  topology.leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us, fabric_delay: 500us}
  workload.0.poisson.load: 50%
  workload.0.poisson.duration: 10ms
  switch.buffer: 8MB
variants:
  dcp: {system: dcp, congestion: none}
  irn: {system: irn, congestion: none, lb: adaptive}
  # As in the paper, PFC alone gets room for its headroom, which grows with a link's length.
  pfc: {system: roce-pfc, congestion: none, recovery.timeout: 1s, switch.buffer: 150MB}
  # Its headroom, and a pool of the others' size.
  pfc-tight: {system: roce-pfc, congestion: none, recovery.timeout: 1s, switch.buffer: 59MB}
