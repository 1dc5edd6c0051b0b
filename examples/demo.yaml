# Eight hosts each write 2 MB to another, over links between switches that lose 0.5% of their frames.
# Go-back-N resends everything after a lost packet. Try selective repeat with --set recovery=sr.
#
# The fabric is too fast to congest and congestion control is off, so loss recovery alone decides the result.
# With congestion=dcqcn, sr cuts its rate at each loss as commodity NICs do, and is then the slower of the two.
topology:
  leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, fabric_rate: 400Gbps, delay: 1us}
recovery: gbn
congestion: none
workload:
  - permutation: {size: 2MB}
faults:
  - {from: "leaf*", to: "spine*", action: drop, probability: 0.5%}
  - {from: "spine*", to: "leaf*", action: drop, probability: 0.5%}
expect:
  - flows.finished == flows.total
  - verified_bytes >= 16MB
