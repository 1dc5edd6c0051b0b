scenario: loss-fabric.yaml
seeds: 3
set:
  topology.links.1.delay: 50us
  workload.0.flow.size: 100MB
  stop: never
  faults.0.probability: 0.01%
  faults.0.action: trim
  recovery: dcp
vary:
  nic.max_message: [64KiB, 1MiB]
