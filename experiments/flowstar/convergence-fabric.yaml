# Four flows to one receiver join 1 ms apart, and at fair rates leave 1 ms apart in the reverse order.
topology:
  leaf_spine: {leaves: 5, spines: 1, hosts_per_leaf: 1, rate: 100Gbps, fabric_rate: 400Gbps, delay: 1us}
series: {interval: 8.4us}
workload:
  - flow: {src: h1, dst: h0, size: 45MB}
  - flow: {src: h2, dst: h0, size: 22MB, start: 1ms}
  - flow: {src: h3, dst: h0, size: 10.5MB, start: 2ms}
  - flow: {src: h4, dst: h0, size: 2.9MB, start: 3ms}
