seed: 1
stop: never
warmup: 1us
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, delay: 1us}
  overrides: [{a: leaf0, b: spine1, rate: 40Gbps}]
system: irn
recovery:
  name: irn
  timeout_low: 100us
  timeout: 320us
  few_packets: 3
  window: 106556B
  retries: 319
  slow_down: false
  style: paper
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
      name: first
      priority: 3
      count: 1
      queue_pairs: 1
      depth: unlimited
      every: 0ns
      barrier: false
  - incast:
      senders: 2
      dst: h0
      size: 4KB
      flows_per_sender: 1
      placement: auto
      stagger: 0ns
      every: 0ns
      load: 0%
      duration: 0ns
      verb: send
      start: 0ns
      priority: 3
      after: first
      queue_pairs: per-flow
  - poisson:
      sizes: storage
      load: 20%
      duration: 10us
      hosts: all
      draws: balanced
      verb: write
      start: 0ns
      priority: 3
      queue_pairs: per-flow
  - permutation: {size: 2KB, hosts: all, shift: random, verb: read, start: 0ns, priority: 3}
  - allreduce:
      hosts: 2
      size: 4KB
      groups: 1
      placement: packed
      queue_pairs: 1
      message: unlimited
      verb: write
      start: 0ns
      priority: 3
  - alltoall:
      hosts: 2
      size: 4KB
      groups: 1
      placement: packed
      queue_pairs: 1
      message: unlimited
      verb: write
      start: 0ns
      priority: 3
      parallel: all
  - storage:
      size: 4KB
      clients: 1
      servers: 1
      reads: 50%
      depth: 1
      duration: 10us
      think: 0ns
      queue_pairs: 1
      start: 0ns
      priority: 3
faults:
  - {from: leaf0, to: spine*, action: drop, match: {flow: 0, packet: 5, attempt: 1}}
  - {from: h1, to: "*", action: delay, probability: 50%, by: 1us}
expect:
  - flows.unfinished == 0
