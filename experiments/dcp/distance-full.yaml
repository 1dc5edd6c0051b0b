scenario: fabric.yaml
seeds: 1
set:
  topology.leaf_spine: {leaves: 16, spines: 16, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us, fabric_delay: 500us}
  workload.0.poisson.load: 50%
  workload.0.poisson.duration: 50ms
  switch.buffer: 32MB
variants:
  dcp: {system: dcp, congestion: none}
  irn: {system: irn, congestion: none, lb: adaptive}
  pfc: {system: roce-pfc, congestion: none, recovery.timeout: 1s, switch.buffer: 600MB}
  # Its headroom, and a pool of the others' size.
  pfc-tight: {system: roce-pfc, congestion: none, recovery.timeout: 1s, switch.buffer: 233MB}
