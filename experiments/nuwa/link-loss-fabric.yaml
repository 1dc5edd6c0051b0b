topology:
  star: {hosts: 2, rate: 100Gbps, delay: 1us}
workload:
  - flow: {src: h0, dst: h1, size: 16KiB, count: 500, depth: 1}
faults:
  - {from: s0, action: drop, probability: 1%}
