scenario: fabric.yaml
seeds: 1
set:
  topology.leaf_spine: {leaves: 16, spines: 16, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
  switch.buffer: 32MB
variants:
  dcp: {system: dcp, congestion: none}
  irn: {system: irn, congestion: none, lb: adaptive}
  pfc: {system: roce-pfc, congestion: none, recovery.timeout: 67ms}
  gbn: {system: roce-lossy}
vary:
  collective:
    allreduce: {workload: [{allreduce: {hosts: 16, groups: 16, placement: spread, size: 300MB}}]}
    alltoall: {workload: [{alltoall: {hosts: 16, groups: 16, placement: spread, size: 300MB}}]}
