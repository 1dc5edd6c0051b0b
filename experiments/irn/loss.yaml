scenario: long-flow.yaml
seeds: 3
variants:
  gbn: {recovery: {name: gbn, timeout: 320us, retries: unlimited}}
  irn: {recovery: {name: irn, timeout: 320us, timeout_low: 100us}}
vary:
  faults.0.probability: [0.01%, 0.1%, 1%, 5%]
