scenario: small-messages-fabric.yaml
seeds: 1
variants:
  lossy: {protection: none}
  tlt: {protection: tlt}
  nuwa-switch: {protection: nuwa-switch}
  nuwa-nic: {protection: nuwa-nic}
