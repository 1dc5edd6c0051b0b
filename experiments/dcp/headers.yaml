scenario: headers-fabric.yaml
seeds: 1
vary:
  workload.0.incast.senders: [128, 255]
  congestion: [none, dcqcn]
