topology:
  star: {hosts: 9, rate: 100Gbps, delay: 1us}
switch: {buffer: 1MiB}
workload:
  - incast: {senders: 8, dst: h0, size: 1KiB, flows_per_sender: 256, queue_pairs: 1}
