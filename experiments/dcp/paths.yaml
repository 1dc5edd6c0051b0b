scenario: paths-fabric.yaml
seeds: 5
variants:
  dcp: {system: dcp}
  dcp-no-cc: {system: dcp, congestion: none}
  gbn-adaptive: {system: roce-lossy, lb: adaptive}
  gbn-ecmp: {system: roce-lossy}
vary:
  capacity:
    1 to 1: {topology.overrides.0.rate: 100Gbps}
    1 to 4: {topology.overrides.0.rate: 25Gbps}
    1 to 10: {topology.overrides.0.rate: 10Gbps}
