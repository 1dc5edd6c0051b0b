scenario: websearch-fabric.yaml
seeds: 3
variants:
  lossy: {protection: none}
  tlt: {protection: tlt}
  # The threshold of TLT's paper. The default follows the buffer.
  tlt-200KB: {protection: {name: tlt, threshold: 200KB}}
  nuwa-switch: {protection: nuwa-switch}
  nuwa-nic: {protection: nuwa-nic}
  # A pause can outlast a short timer, so the lossless fabric gets the usual 67 ms.
  pfc: {flow_control: pfc, recovery.timeout: 67ms}
vary:
  recovery: [gbn, sr]
