scenario: incast-fabric.yaml
seeds: 5
variants:
  lossy: {protection: none}
  nuwa-nic: {protection: nuwa-nic}
vary:
  recovery.timeout: [250us, 1ms, 4ms, 16ms, 67ms]
