scenario: storage-fabric.yaml
seeds: 2
variants:
  lossy: {protection: none}
  nuwa-switch: {protection: nuwa-switch}
  nuwa-nic: {protection: nuwa-nic}
vary:
  recovery: [gbn, sr]
  congestion: [dcqcn, none]
