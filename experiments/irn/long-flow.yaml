topology:
  fat_tree: {k: 4, rate: 40Gbps, delay: 2us}
congestion: none
workload:
  - flow: {src: h0, dst: h15, size: 20MB}
faults:
  - {from: h0, action: drop, probability: 1%}
