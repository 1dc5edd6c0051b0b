scenario: loss-fabric.yaml
seeds: 3
variants:
  # As in the paper, the loss trims DCP's packets and drops the others'.
  dcp: {recovery: {name: dcp, timeout: 1ms}, faults.0.action: trim}
  dcp-silent: {recovery: {name: dcp, timeout: 1ms}}
  gbn: {recovery: {name: gbn, timeout: 1ms}}
  # NVIDIA's NICs also take a gap for congestion.
  gbn-slow-down: {recovery: {name: gbn, timeout: 1ms, slow_down: true}, congestion: dcqcn}
  irn: {recovery: irn}
  rack: {recovery: {name: rack, timeout: 1ms, reorder_window: rtt}}
  # One BDP, as IRN has.
  rack-window: {recovery: {name: rack, timeout: 1ms, reorder_window: rtt, window: 78KB}}
  # A receiver that keeps what comes early, and whose NAKs never arrive.
  timeout-only: {recovery: {name: sr, timeout: 1ms}, faults.1: {from: h1, action: drop, match: {type: nak}}}
vary:
  faults.0.probability: [0.01%, 0.1%, 1%, 5%]
