title: "DLBF: per-packet load balancing that reordering cannot hurt"
citation: After the title "A Dynamic Load Balancing Framework Resilient to Packet Reordering for RDMA", 2026.
note: >
  Only the paper's title and references are known to us. The mechanism, the experiments and every claim below are
  rocelab's own, and none of these figures says anything about the paper's design.

experiments:
  - name: reordering
    title: A permutation on a fabric with full bisection
    note: 128 hosts on 8 leaves and 16 spines at 100 Gb/s, each sending 4 MB. All run DCQCN without PFC.
    sweep: reordering.yaml
    full: {seeds: 5}
    columns:
      - all_flows.slowdown.mean
      - all_flows.slowdown.max
      - retransmissions.spurious
      - timeouts.total
      - reordering.max_distance
      - reordering.peak_buffer_bytes
      - uplink_imbalance.mean
    claims:
      - {text: The slowest flow is within 15% of its time alone, metric: all_flows.slowdown.max, of: dlbf, range: [0, 1.15]}
      - {text: No resend is spurious, metric: retransmissions.spurious, of: dlbf, range: [0, 0]}
      - {text: Nothing times out, metric: timeouts.total, of: dlbf, range: [0, 0]}
    figures:
      - {kind: fct}

  - name: trouble
    title: A slow link, a failed link, and blind loss
    note: >
      The same fabric, with every flow crossing the spines. The link from leaf0 to spine0 runs at 25 Gb/s, or fails after
      100 us. Loss is 0.1% of all frames on every link.
    sweep: trouble.yaml
    full: {seeds: 5}
    columns: [all_flows.slowdown.max, frames.dropped, retransmissions.total, retransmissions.spurious, timeouts.total]
    claims:
      - text: With a slow uplink, the slowest flow is within 20% of what the remaining capacity allows
        metric: all_flows.slowdown.max
        of: slow uplink
        range: [0, 1.259]
        note: leaf0 keeps 15.25 of its 16 uplinks' capacity, so the bound is a slowdown of 1.049.
      - text: After a link fails, every flow finishes
        metric: {metric: flows.finished / flows.total, label: share of flows finished}
        of: failed uplink
        range: [1, 1]
      - text: At least 99% of lost packets are recovered without a timeout
        metric: {metric: timeouts.total / frames.dropped, label: timeouts per lost frame}
        of: slow uplink and loss
        range: [0, 0.01]
      - text: Under 5% of resends are spurious
        metric: {metric: retransmissions.spurious / retransmissions.total, label: share of resends that are spurious}
        of: slow uplink and loss
        range: [0, 0.05]
    figures:
      - {metric: all_flows.slowdown.max, x: trouble}

  - name: collectives
    title: All balancers on ring all-reduce and all-to-all
    note: >
      16 hosts with 4 MB each, as four rings or one all-to-all. A slow fabric has one top-tier link at a quarter of its
      rate. Themis has sr NICs, and every other balancer has DLBF's.
    sweep: collectives.yaml
    full:
      note: >
        128 hosts with 16 MB each, as sixteen rings or one all-to-all. A slow fabric has one top-tier link at a quarter
        of its rate. Themis has sr NICs, and every other balancer has DLBF's.
      sweep: collectives-full.yaml
    columns:
      - collective.jct_ns
      - retransmissions.spurious
      - &distance {metric: reordering.mean_distance, label: mean reordering}
      - reordering.peak_buffer_bytes
      - uplink_imbalance.mean
    claims:
      - text: With a slow link, the job takes longer under REPS, which also steers by feedback
        metric: collective.jct_ns
        of: reps
        over: dlbf
        where: {fabric: [slow leaf-spine, slow fat-tree]}
      - text: On a symmetric fabric DLBF gains nothing over Themis, which needs no new NIC
        metric: collective.jct_ns
        of: dlbf
        over: themis
        where: {fabric: [leaf-spine, fat-tree]}
        as: gain
    figures:
      - {metric: collective.jct_ns, x: fabric, where: ring, title: Ring all-reduce}
      - {metric: collective.jct_ns, x: fabric, where: all-to-all, title: All-to-all}

  - name: storage
    title: All balancers on storage traffic
    note: The same fabrics and NICs. Flows of storage sizes arrive for 1 ms at 60% load, half as WRITEs and half as READs.
    sweep: storage.yaml
    full:
      note: The same fabrics and NICs. Flows of storage sizes arrive for 2 ms at 60% load, half as WRITEs and half as READs.
      sweep: storage-full.yaml
    columns: [all_flows.slowdown.mean, all_flows.slowdown.p99, size.0-10KB.slowdown.p99, size.100KB-.slowdown.mean, retransmissions.spurious]
    claims:
      - text: With a slow link, mean slowdown is higher under CONGA, which also knows each path's load
        metric: all_flows.slowdown.mean
        of: conga
        over: dlbf
        where: {fabric: [slow leaf-spine, slow fat-tree]}
      - text: On a symmetric fabric DLBF is level with adaptive routing, which needs no feedback
        metric: all_flows.slowdown.mean
        of: dlbf
        over: adaptive
        where: {fabric: [leaf-spine, fat-tree]}
        as: gain
    figures:
      - {metric: all_flows.slowdown.mean, x: fabric}
      - {metric: all_flows.slowdown.p99, x: fabric}

  - name: tuned
    title: Rivals tuned for a NIC that takes any order
    note: >
      The published flowlet gap is there to keep order, which DLBF's NIC does not need. Here CONGA chooses for each packet
      from a faster meter, LetFlow has a gap of 500 ns, and REPS gets its marks from 20 KB on. None of them runs DCQCN.
    sweep: tuned.yaml
    full: {seeds: 10}
    columns: [collective.jct_ns, retransmissions.spurious, *distance]
    claims:
      - text: Tuning narrows the gap to DLBF
        metric: collective.jct_ns
        of: [tuned conga, tuned reps]
        over: dlbf
    figures:
      - {metric: collective.jct_ns, x: fabric, where: ring, title: Ring all-reduce}
      - {metric: collective.jct_ns, x: fabric, where: all-to-all, title: All-to-all}

  - name: halves
    title: What each part of DLBF is worth
    note: The ring all-reduce on the fat-tree. A name with a plus gives the balancer and then the NIC.
    sweep: halves.yaml
    full: {seeds: 10}
    columns: [collective.jct_ns, retransmissions.spurious, timeouts.total, {metric: cnps, label: CNPs}, *distance]
    claims:
      - text: With standard NICs, DLBF's switches can be worse than ECMP
        metric: collective.jct_ns
        of: dlbf+gbn
        over: ecmp+gbn
        beside: timeouts.setting_rtts
    figures:
      - {metric: collective.jct_ns, x: fabric, scale: log}
