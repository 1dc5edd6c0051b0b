scenario: mix-fabric.yaml
seeds: 3
variants:
  flowstar: {system: flowstar}
  infiniband: {system: infiniband}
  roce-pfc: {system: roce-pfc}
  hpcc: {system: roce-pfc, congestion: hpcc}
vary:
  workload.0.poisson.load: [10%, 40%, 70%]
