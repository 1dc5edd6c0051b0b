# The paper's fat tree and link rate. Packets are InfiniBand's largest, since the paper's 256 bytes take far longer to run.
topology:
  fat_tree: {k: 8, rate: 32Gbps, delay: 1us}
mtu: 4096
warmup: 2ms
series: {interval: off}
workload:
  # Nine messages in ten have 2 to 64 KiB, and 70% of those are under 16 KiB. The tenth is 8 MB of I/O.
  - poisson: {sizes: {path: sizes.txt, size_unit: 1B, sampling: linear}, load: 40%, duration: 8ms}
