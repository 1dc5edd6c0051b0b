scenario: fabric.yaml
seeds: 3
vary:
  job:
    ring: {workload: [allreduce: {hosts: 4, groups: 4, placement: spread, size: 4MB}]}
    all-to-all: {workload: [alltoall: {size: 4MB}]}
  fabric:
    leaf-spine: {}
    slow leaf-spine: {topology.overrides: [{a: leaf0, b: spine0, rate: 25Gbps}]}
    slow fat-tree:
      topology.fat_tree: {k: 4, rate: 100Gbps, delay: 1us}
      topology.overrides: [{a: agg0, b: core0, rate: 25Gbps}]
  # Settings from a short search on the slow leaf-spine. The NIC's window stands in for DCQCN.
  balancer:
    dlbf: {lb: dlbf}
    tuned conga: {lb: {name: conga, gap: 0ns, period: 1us}, congestion: none}
    tuned letflow: {lb: {name: letflow, gap: 500ns}, congestion: none}
    tuned reps: {lb: reps, switch.ecn: {kmin: 20KB, kmax: 80KB, pmax: 100%}, congestion: none}
