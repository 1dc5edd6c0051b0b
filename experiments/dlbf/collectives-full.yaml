scenario: fabric.yaml
seeds: 3
vary:
  job:
    # Each ring has one host in every rack or pod, so every step crosses the top tier.
    ring: {workload: [allreduce: {hosts: 8, groups: 16, placement: spread, size: 16MB}]}
    all-to-all: {workload: [alltoall: {size: 16MB}]}
  fabric:
    leaf-spine: &spines {topology.leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}}
    slow leaf-spine: {<<: *spines, topology.overrides: [{a: leaf0, b: spine0, rate: 25Gbps}]}
    fat-tree: &tree {topology.fat_tree: {k: 8, rate: 100Gbps, delay: 1us}}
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
