scenario: fabric.yaml
seeds: 2
variants:
  dcp: {system: dcp}
  # Eight open messages of this size are about one BDP, which is IRN's window.
  dcp-window: {system: dcp, nic.max_message: 16KiB}
  irn: {system: irn, lb: adaptive}
  # ConWeave's simulator goes back on a SACK, and ends its recovery on any plain ACK.
  irn-ns3: {system: irn, lb: adaptive, recovery.style: ns3}
  pfc: {system: roce-pfc, recovery.timeout: 67ms}
vary:
  congestion: [none, dcqcn]
  workload.0.poisson.load: [30%, 50%]
