scenario: victim-fabric.yaml
seeds: 3
variants:
  flowstar: {system: flowstar}
  flowstar-credits-only: {system: flowstar, congestion: none}
  infiniband: {system: infiniband}
  # By default a lane has an even share of the switch's buffer, which is 858 KB or more here.
  infiniband-short-lanes: {system: infiniband, flow_control.lane_buffer: 128KB}
  roce-pfc: {system: roce-pfc}
  hpcc: {system: roce-pfc, congestion: hpcc}
