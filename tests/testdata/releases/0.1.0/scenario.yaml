topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, delay: 1us}
  overrides: [{a: leaf0, b: spine1, rate: 40Gbps}]
system: irn
flow_control: pfc
warmup: 1us
series: {interval: 50us}
workload:
  - flow: {src: h0, dst: h3, size: 20KB, name: first, start: 1us}
  - incast: {senders: 2, dst: h0, size: 4KB, verb: send, after: first}
  - poisson: {sizes: storage, load: 20%, duration: 10us}
  - permutation: {size: 2KB, verb: read}
  - allreduce: {hosts: 2, size: 4KB}
  - alltoall: {hosts: 2, size: 4KB}
  - storage: {size: 4KB, clients: 1, servers: 1, duration: 10us}
faults:
  - {from: leaf0, to: "spine*", action: drop, match: {flow: 0, packet: 5, attempt: 1}}
  - {from: h1, action: delay, by: 1us, probability: 50%}
expect:
  - flows.unfinished == 0
