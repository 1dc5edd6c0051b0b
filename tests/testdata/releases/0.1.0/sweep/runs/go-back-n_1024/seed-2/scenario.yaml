seed: 2
stop: never
warmup: 1us
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, delay: 1us}
  overrides: [{a: leaf0, b: spine1, rate: 40Gbps}]
system: roce-lossy
recovery:
  name: gbn
  timeout: 4ms
  retries: 7
  ack_every: 64
  window: none
  slow_down: false
  style: standard
  nak_interval: never
congestion:
  name: dcqcn
  preset: conweave
  g: 0.00390625
  alpha_period: 1us
  decrease_period: 4us
  increase_period: 300us
  byte_counter: none
  fast_recovery: 1
  rate_ai: 40Mbps
  rate_hai: 100Mbps
  min_rate: 100Mbps
  clamp_target: false
  cnp_interval: 4us
  signal: cnp
lb: ecmp
flow_control: {name: pfc, alpha: 0.125, reserve: 4KiB, headroom: auto, pause: longest, style: standard}
protection: none
mtu: 1024
switch:
  buffer: 9MiB
  alpha: 1
  control_buffer: 1MiB
  ecn: {kmin: 100KB, kmax: 400KB, pmax: 20%}
  latency: 0ns
  reroute_after: 100us
nic:
  latency: 0ns
  ack_class: data
  pacing: exact
  window: none
  window_follows_rate: false
  first_psn: 0
  max_reads: 16
  max_message: 1GiB
  receive_delay: 0ns
  rnr_timer: 12
  rnr_retries: unlimited
wire: {data_overhead: real, control_bytes: real, whole_nanoseconds: false}
series: {interval: 50us, samples: 50000}
workload:
  - flow:
      src: h0
      dst: h3
      size: 20KB
      verb: write
      start: 1us
      priority: 3
      count: 1
      queue_pairs: 1
      depth: unlimited
      every: 0ns
      barrier: false
faults:
  - {from: "*", to: "*", action: drop, probability: 2%}
expect:
  - flows.unfinished == 0
