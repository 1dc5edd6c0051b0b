title: "DCP: a lossy data plane with a lossless control plane"
citation: DCP, SIGCOMM 2025; extended in IEEE Transactions on Networking 34, 2026, pages 6678-6692.
note: >
  DCP as in the SIGCOMM 2025 version, whose sections 5 and 6 give the figures. The paper states no trim threshold, timer
  or DCQCN settings, so those are rocelab's defaults. gbn stands for its ConnectX-5. Its rival MP-RDMA is not implemented.

experiments:
  - name: loss
    title: One long flow over a link that trims or loses packets
    note: 50 MB in messages of 64 KiB, cut off after 10 ms. The timer is 1 ms, and IRN has its own.
    sweep: loss.yaml
    full:
      note: 1 GB in messages of 64 KiB, cut off after 200 ms. The timer is 1 ms, and IRN has its own.
      seeds: 5
      set: {workload.0.flow.size: 1GB, stop: 200ms}
    columns: [flow.0.goodput_gbps, retransmissions.total, timeouts.total]
    claims:
      - &goodput
        text: DCP's goodput under trimming over go-back-N's under loss
        metric: flow.0.goodput_gbps
        of: dcp
        over: [gbn, gbn-slow-down]
        beside: timeouts.setting_rtts
        paper: 1.6-72x
        source: testbed
        range: [1.6, 72]
      - {<<: *goodput, text: The same over RACK-TLP's, over: [rack, rack-window], as: gain, paper: up to 22%, source: ns-3, range: [0, 22]}
      - {<<: *goodput, text: The same over IRN's, over: irn, as: gain, paper: up to 98%, source: ns-3, range: [0, 98]}
      - {<<: *goodput, text: The same over that of recovery by timeout alone, over: timeout-only, as: gain, paper: up to 99%, source: ns-3, range: [0, 99]}
      - text: DCP's goodput over go-back-N's when both lose packets silently
        metric: flow.0.goodput_gbps
        of: dcp-silent
        over: gbn
        beside: timeouts.setting_rtts
        note: No header comes back, so each loss costs a timeout and a whole message.
    figures:
      - {metric: flow.0.goodput_gbps, x: faults.0.probability}

  - name: paths
    title: Two flows over two paths of unequal capacity
    note: One path has 100 Gb/s. Go-back-N runs with adaptive routing, as DCP does, and with ECMP.
    sweep: paths.yaml
    full: {seeds: 20, set: {workload.*.flow.size: 200MB}}
    columns: [&both {metric: goodput_gbps, label: goodput of both flows}, retransmissions.total, cnps]
    claims:
      - {text: DCP's goodput over go-back-N's, metric: *both, of: dcp, over: [gbn-adaptive, gbn-ecmp], paper: "DCP is steady, and ConnectX-5 falls", source: testbed, range: [1, inf]}
    figures:
      - {metric: *both, x: capacity}

  - name: websearch
    title: Web-search load
    note: 32 hosts and 16 MB buffers, for 2 ms. DCP and IRN route adaptively, and PFC by ECMP. The paper has no congestion control here.
    sweep: websearch.yaml
    full:
      note: 256 hosts and 32 MB buffers, for 20 ms. DCP and IRN route adaptively, and PFC by ECMP.
      seeds: 3
      set:
        topology.leaf_spine: &large {leaves: 16, spines: 16, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
        switch.buffer: 32MB
        workload.0.poisson.duration: 20ms
    columns: [all_flows.slowdown.p50, all_flows.slowdown.p95, retransmissions.total, retransmissions.spurious, trims, timeouts.total]
    claims:
      - &tail
        text: DCP's p95 slowdown against IRN's
        metric: all_flows.slowdown.p95
        of: [dcp, dcp-window]
        over: irn
        as: reduction
        paper: 5% and 10% less
        source: figure 13
        range: [5, 10]
        note: >
          With neither a window nor congestion control, DCP keeps a shared port at its trim threshold. With either, it
          gains more than in the paper, because IRN by its authors' rules resends much that was only reordered.
      - {<<: *tail, text: The same against the IRN of ConWeave's simulator, of: dcp-window, over: irn-ns3, note: The paper does not say which IRN it ran.}
      - {text: DCP's p95 slowdown against PFC's, metric: all_flows.slowdown.p95, of: dcp-window, over: pfc, as: reduction}
      - &needless
        text: Small flows that resend under IRN with adaptive routing
        metric: size.0-50KB.retransmissions.share
        of: irn
        where: &light {congestion: none, workload.0.poisson.load: 30%}
        paper: about 50%
        source: ns-3
        range: [0.4, 0.6]
      - {<<: *needless, text: Medium flows that do, metric: size.50KB-2MB.retransmissions.share, paper: about 80%, range: [0.7, 0.9]}
      - {<<: *needless, text: Large flows that do, metric: size.2MB-.retransmissions.share, paper: about 90%, range: [0.8, 1]}
    figures:
      - {kind: slowdown, where: *light}
      - {kind: slowdown, where: {congestion: dcqcn, workload.0.poisson.load: 50%}}

  - name: collectives
    title: All-reduce and all-to-all
    note: 4 groups of 4 hosts, one on each leaf, with 4 MB a member. Only gbn has congestion control, as a ConnectX-5 does.
    sweep: collectives.yaml
    full: {sweep: collectives-full.yaml, note: "16 groups of 16 hosts, one on each leaf, with 300 MB a member."}
    columns: [collective.jct_ns, retransmissions.total, timeouts.total]
    claims:
      - &job
        text: DCP's all-reduce time against go-back-N's with ECMP
        metric: collective.jct_ns
        of: dcp
        over: gbn
        where: allreduce
        as: reduction
        paper: up to 33% less
        source: testbed
        range: [0, 33]
      - {<<: *job, text: DCP's all-reduce time against IRN's, over: irn, paper: 44% less, source: ns-3, range: [39, 49]}
      - {<<: *job, text: DCP's all-reduce time against PFC's, over: pfc, paper: 61% less, source: ns-3, range: [56, 66]}
      - {<<: *job, text: DCP's all-to-all time against go-back-N's with ECMP, where: alltoall, paper: up to 42% less, range: [0, 42]}
      - {<<: *job, text: DCP's all-to-all time against IRN's, where: alltoall, over: irn, paper: 45% less, source: ns-3, range: [40, 50]}
      - {<<: *job, text: DCP's all-to-all time against PFC's, where: alltoall, over: pfc, paper: 46% less, source: ns-3, range: [41, 51]}
    figures:
      - {metric: collective.jct_ns, x: collective}

  - name: long-link
    title: One flow over 10 km
    note: 100 MB over a link of 50 µs that trims 0.01% of the packets. A queue pair has at most 8 messages open.
    sweep: long-link.yaml
    full: {set: {workload.0.flow.size: 2GB}, note: 2 GB over the same link.}
    columns: [flow.0.goodput_gbps, trims, timeouts.total]
    claims:
      - {text: DCP's goodput, metric: flow.0.goodput_gbps, paper: about 85 Gb/s, source: testbed, range: [80, 90]}
    figures:
      - {metric: flow.0.goodput_gbps, x: nic.max_message}

  - name: distance
    title: Web-search load with 100 km between leaves and spines
    note: 16 hosts at 50% load for 10 ms, with no congestion control. Buffers are 8 MB, and 150 MB for PFC.
    sweep: distance.yaml
    full:
      note: 256 hosts at 50% load for 50 ms, with no congestion control. Buffers are 32 MB, and 600 MB for PFC. The frames in flight need several GB of memory.
      sweep: distance-full.yaml
    columns: &far-columns [all_flows.slowdown.p50, all_flows.slowdown.p95, retransmissions.total, timeouts.total, pauses]
    claims:
      - &far {text: DCP's p95 slowdown against PFC's, metric: all_flows.slowdown.p95, of: dcp, over: [pfc, pfc-tight], as: reduction, paper: 89% less, source: figure 15, range: [84, 94]}
      - {<<: *far, text: DCP's p95 slowdown against IRN's, over: irn, beside: timeouts.setting_rtts, paper: 46% less, range: [41, 51]}
    figures:
      - {kind: slowdown}

  - name: far
    title: The same with 1000 km
    note: 8 hosts at 50% load for 30 ms. Buffers are 4 MB, and 750 MB for PFC.
    sweep: far.yaml
    full:
      note: 256 hosts at 50% load for 50 ms. Buffers are 32 MB, and 6 GB for PFC. The frames in flight need tens of GB of memory.
      sweep: far-full.yaml
    columns: *far-columns
    claims:
      - {<<: *far, paper: 84% less, range: [79, 89]}
      - {<<: *far, text: DCP's p95 slowdown against IRN's, over: irn, beside: timeouts.setting_rtts, paper: 51% less, range: [46, 56]}
    figures:
      - {kind: slowdown}

  - name: incast
    title: Web-search load with incast, with and without congestion control
    note: 32 hosts at 50% load for 1 ms, and incasts of 124 flows of 64 KB at 6%.
    sweep: incast.yaml
    full:
      note: 256 hosts at 50% load for 20 ms, and 128-to-1 incasts of 64 KB at 5%.
      seeds: 3
      set:
        topology.leaf_spine: *large
        switch.buffer: 32MB
        workload:
          - poisson: {sizes: websearch, load: 50%, duration: 20ms}
          - incast: {senders: 128, size: 64KB, load: 5%, duration: 20ms}
    columns: [all_flows.slowdown.p50, all_flows.slowdown.p99, trims, timeouts.total, {metric: timeouts.by_cause.ack, label: timeouts for a lost ACK}]
    claims:
      - &median
        text: Without congestion control, DCP's median slowdown over IRN's
        metric: all_flows.slowdown.p50
        of: [dcp, dcp-deep]
        over: irn
        where: none
        paper: DCP has the best p50
        source: ns-3
        range: [0, 1]
      - {<<: *median, text: Its p99 slowdown over IRN's, metric: all_flows.slowdown.p99, paper: DCP has the worst p99, range: [1, inf]}
      - {<<: *median, text: "With DCQCN, its p99 slowdown against IRN's", metric: all_flows.slowdown.p99, where: dcqcn, as: reduction, paper: 29% less, range: [24, 34]}
    figures:
      - {metric: all_flows.slowdown.p50, x: congestion}
      - {metric: all_flows.slowdown.p99, x: congestion}

  - name: headers
    title: Loss of trimmed headers in a large incast
    note: 256 hosts, and flows of 64 KB. A port has 2 MB for headers.
    sweep: headers.yaml
    full: {set: {workload.0.incast.size: 128KB}, note: "256 hosts, and flows of 128 KB. A port has 2 MB for headers."}
    columns: [all_flows.fct_ns.p99, trims, {metric: drops.header_queue, label: headers dropped}, timeouts.total]
    claims:
      - text: The share of headers that their queue drops
        metric: drops.header_queue / trims
        paper: none, but for 0.16% at 255-to-1 without congestion control
        source: ns-3
        range: [0, 0.0016]
    figures:
      - {metric: all_flows.fct_ns.p99, x: workload.0.incast.senders}
