# One uplink is slower than the others, and another fails for a while in the middle of the run.
topology:
  leaf_spine: {leaves: 2, spines: 3, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}
  overrides:
    - {a: leaf1, b: spine2, rate: 40Gbps}
system: irn
switch: {reroute_after: 100us}
workload:
  - permutation: {size: 8MB, shift: 4}
faults:
  - {from: leaf0, to: spine1, action: down, start: 200us, end: 600us}
expect:
  - flows.finished == 8
