scenario: permutation.yaml
seeds: 1
# Every flow crosses the spines, so leaf0 needs all of its 16 uplinks.
set: {workload.0.permutation.shift: 16}
vary:
  trouble:
    slow uplink: &slow {topology.overrides: [{a: leaf0, b: spine0, rate: 25Gbps}]}
    failed uplink: {faults: [{from: leaf0, to: spine0, action: down, start: 100us}]}
    slow uplink and loss: {<<: *slow, faults: [{action: drop, probability: 0.1%}]}
  verb:
    write: {}
    read: {workload.0.permutation.verb: read}
