scenario: fabric.yaml
seeds: 3
set:
  workload: [allreduce: {hosts: 4, groups: 4, placement: spread, size: 4MB}]
vary:
  fabric:
    fat-tree: &tree {topology.fat_tree: {k: 4, rate: 100Gbps, delay: 1us}}
    slow fat-tree: {<<: *tree, topology.overrides: [{a: agg0, b: core0, rate: 25Gbps}]}
  design:
    dlbf: {}
    blocks of 16: {lb.block: 16}
    no mark filter: {lb.filter_marks: false}
    spray+dlbf: {lb: spray}
    dlbf+sr: {recovery: sr}
    dlbf+gbn: {recovery: gbn}
    ecmp+gbn: {lb: ecmp, recovery: gbn}
