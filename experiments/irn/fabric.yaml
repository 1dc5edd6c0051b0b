# The paper's default case as we recall it, on a fat tree of 16 hosts in place of 54.
topology:
  fat_tree: {k: 4, rate: 40Gbps, delay: 2us}
# 240 KB, or twice the BDP, for each of a switch's ports. One queue may take the share of all the others.
switch: {buffer: 960KB, alpha: 3}
congestion: none
warmup: 1ms
# Go-back-N with neither PFC nor congestion control collapses, and would not end for a long time.
stop: 60ms
workload:
  # Half of the messages fit in one packet, and 15% have 200 KB to 3 MB.
  - poisson: {sizes: {path: sizes.txt, size_unit: 1B, sampling: linear}, load: 70%, duration: 10ms}
