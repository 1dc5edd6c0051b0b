scenario: fabric.yaml
seeds: 3
variants:
  # The timer is out of the way on a lossless fabric, and is RTO_high on a lossy one.
  # A port is paused at a fixed depth, which is its buffer less the headroom.
  gbn+pfc: {recovery: {name: gbn, timeout: 1s}, flow_control: &pfc {name: pfc, reserve: 210KB, alpha: 1/1024}}
  gbn: {recovery: {name: gbn, timeout: 320us, retries: unlimited}}
  irn+pfc: {recovery: {name: irn, timeout: never, timeout_low: never}, flow_control: *pfc}
  irn: {recovery: {name: irn, timeout: 320us, timeout_low: 100us}}
vary:
  congestion: [none, dcqcn]
