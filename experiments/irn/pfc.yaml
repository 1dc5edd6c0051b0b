scenario: fabric.yaml
seeds: 3
variants:
  # As in the paper, the timer is out of the way on a lossless fabric, and is RTO_high on a lossy one.
  gbn+pfc: {recovery: {name: gbn, timeout: 1s}, flow_control: pfc}
  gbn: {recovery: {name: gbn, timeout: 320us, retries: unlimited}}
  irn+pfc: {recovery: {name: irn, timeout: never, timeout_low: never}, flow_control: pfc}
  irn: {recovery: {name: irn, timeout: 320us, timeout_low: 100us}}
vary:
  congestion: [none, dcqcn]
