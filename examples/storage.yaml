# Twelve clients each keep 32 requests open to four servers. The summary has IOPS and latency.
topology:
  fat_tree: {k: 4, rate: 25Gbps, fabric_rate: 100Gbps, delay: 1us}
warmup: 1ms
workload:
  - storage: {clients: 12, servers: 4, size: 8KiB, reads: 70%, depth: 32, duration: 5ms}
expect:
  - flows.failed == 0
