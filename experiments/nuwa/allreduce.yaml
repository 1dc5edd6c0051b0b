scenario: collective-fabric.yaml
seeds: 3
variants:
  lossy: {protection: none}
  tlt: {protection: tlt}
  # The threshold of TLT's paper. The default follows the buffer.
  tlt-200KB: {protection: {name: tlt, threshold: 200KB}}
  nuwa-switch: {protection: nuwa-switch}
  nuwa-nic: {protection: nuwa-nic}
vary:
  recovery: [gbn, sr]
  congestion: [dcqcn, none]
