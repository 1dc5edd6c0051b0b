scenario: fabric.yaml
seeds: 3
vary:
  job:
    # Each ring has one host in every rack or pod, so every step crosses the top tier.
    ring: {workload: [allreduce: {hosts: 4, groups: 4, placement: spread, size: 4MB}]}
    all-to-all: {workload: [alltoall: {size: 4MB}]}
  fabric:
    leaf-spine: {}
    slow leaf-spine: {topology.overrides: [{a: leaf0, b: spine0, rate: 25Gbps}]}
    fat-tree: &tree {topology.fat_tree: {k: 4, rate: 100Gbps, delay: 1us}}
    slow fat-tree: {<<: *tree, topology.overrides: [{a: agg0, b: core0, rate: 25Gbps}]}
  # Every balancer gets DLBF's NIC, which takes packets in any order. Themis exists to serve another NIC.
  balancer:
    dlbf: {lb: dlbf}
    ecmp: {lb: ecmp}
    spray: {lb: spray}
    adaptive: {lb: adaptive}
    drill: {lb: drill}
    letflow: {lb: letflow}
    conga: {lb: conga}
    reps: {lb: reps}
    themis: {lb: themis, recovery: sr}
