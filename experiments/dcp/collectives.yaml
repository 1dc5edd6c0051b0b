scenario: fabric.yaml
seeds: 3
set:
  topology.leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
  switch.buffer: 8MB
variants:
  dcp: {system: dcp, congestion: none}
  irn: {system: irn, congestion: none, lb: adaptive}
  pfc: {system: roce-pfc, congestion: none, recovery.timeout: 67ms}
  gbn: {system: roce-lossy}
vary:
  collective:
    allreduce: {workload: [{allreduce: {hosts: 4, groups: 4, placement: spread, size: 4MB}}]}
    alltoall: {workload: [{alltoall: {hosts: 4, groups: 4, placement: spread, size: 4MB}}]}
