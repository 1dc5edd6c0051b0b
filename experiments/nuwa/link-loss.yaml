scenario: link-loss-fabric.yaml
seeds: 3
variants:
  lossy: {protection: none}
  nuwa-switch: {protection: nuwa-switch}
  nuwa-nic: {protection: nuwa-nic}
vary:
  faults.0.probability: [0.1%, 1%]
