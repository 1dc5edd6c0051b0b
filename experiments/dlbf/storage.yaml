scenario: fabric.yaml
seeds: 3
set:
  workload:
    - poisson: {sizes: storage, load: 30%, duration: 1ms, verb: write}
    - poisson: {sizes: storage, load: 30%, duration: 1ms, verb: read}
vary:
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
