# The paper's default case as we recall it, on a fat tree of 16 hosts in place of 54.
topology:
  fat_tree: {k: 4, rate: 40Gbps, delay: 2us}
# 240 KB, or twice the BDP, for each of a switch's ports.
switch: {buffer: 960KB}
congestion: none
warmup: 1ms
workload:
  # Half of the messages fit in one packet, and 15% have 200 KB to 3 MB.
  - poisson: {sizes: {path: sizes.txt, size_unit: 1B, sampling: linear}, load: 70%, duration: 10ms}
