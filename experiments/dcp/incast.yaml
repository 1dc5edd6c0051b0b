scenario: fabric.yaml
seeds: 2
set:
  workload:
    - poisson: {sizes: websearch, load: 50%, duration: 1ms}
    - incast: {senders: 31, flows_per_sender: 4, size: 64KB, load: 6%, duration: 1ms}
variants:
  dcp: {system: dcp}
  # It trims only where the others' switches drop.
  dcp-deep: {system: dcp, protection.threshold: 32MB}
  irn: {system: irn, lb: adaptive}
  pfc: {system: roce-pfc, recovery.timeout: 67ms}
vary:
  congestion: [none, dcqcn]
