title: "NüWa: protecting the packets whose loss would end in a timeout"
citation: NüWa, IEEE Transactions on Networking 34, 2026, pages 5303-5318.
note: >
  A NüWa-style reconstruction. The paper's figures are from its abstract. Its rules, topologies, workloads, timers and
  rivals are not known, so every set-up here is our own. A gain from removing timeouts grows with the timer, which is
  4 ms unless it is varied, and is printed beside each claim in round trips. DCQCN is on unless it is varied.

experiments:
  - name: incast
    title: 32-to-1 incast of 64 KB flows
    note: 4 leaves of 16 hosts, 4 spines, 100 Gb/s, 1 MiB buffers, DCQCN.
    sweep: incast.yaml
    full: {seeds: 20}
    columns: [all_flows.fct_ns.p99, timeouts.total, {metric: drops.buffer, label: drops}, protection.share, protection.dropped]
    claims:
      - text: Protection removes the timeouts
        metric: timeouts.total
        of: &nuwa [nuwa-switch, nuwa-nic]
        over: lossy
        as: reduction
      - &tail
        text: p99 FCT of the plain lossy fabric over NüWa's
        metric: all_flows.fct_ns.p99
        of: lossy
        over: nuwa-nic
        beside: timeouts.setting_rtts
    figures:
      - {metric: all_flows.fct_ns.p99, x: recovery, scale: log}
      - {kind: timeouts}

  - name: timeout
    title: The same incast under go-back-N, with other timers
    sweep: timeout.yaml
    full: {seeds: 20}
    columns: [all_flows.fct_ns.p99, timeouts.total, timeouts.setting_rtts]
    claims: [*tail]
    figures:
      - {metric: all_flows.fct_ns.p99, x: recovery.timeout, scale: log}

  - name: small-messages
    title: Pipelined messages of one packet
    note: 8 senders post 256 messages of 1 KiB each to one host. To a switch, every packet is a tail.
    sweep: small-messages.yaml
    full: {seeds: 5, set: {workload.0.incast.flows_per_sender: 4096}}
    columns: [all_flows.fct_ns.p99, timeouts.total, &data-share {metric: protection.data_share, label: data packets protected}, protection.dropped]
    claims:
      - {text: NIC mode protects fewer data packets than switch mode, metric: *data-share, of: nuwa-nic, over: nuwa-switch, as: reduction}
    figures:
      - {metric: *data-share}

  - name: websearch
    title: Web-search load with incast
    note: 32 hosts, 1 MiB buffers, 25% load for 2 ms, and 24-to-1 incasts of 64 KB flows at 3%.
    sweep: websearch.yaml
    full:
      note: 96 hosts, 4.5 MB buffers, 25% load for 20 ms, and 95-to-1 incasts of 64 KB flows at 3%.
      seeds: 5
      set:
        topology.leaf_spine: {leaves: 12, spines: 4, hosts_per_leaf: 8, rate: 100Gbps, delay: 1us}
        switch.buffer: 4.5MB
        workload.0.poisson.duration: 20ms
        workload.1.incast.duration: 20ms
        workload.1.incast.senders: 95
    columns:
      - {metric: groups.0.all_flows.fct_ns.mean, label: web-search mean FCT}
      - &incast-tail {metric: groups.1.all_flows.fct_ns.p99, label: incast p99 FCT}
      - timeouts.total
      - protection.share
      - protection.dropped
    claims:
      - &fct
        text: The incast flows' p99 FCT of a lossy rival over NüWa's
        metric: *incast-tail
        of: [lossy, tlt, tlt-200KB]
        over: nuwa-nic
        beside: timeouts.setting_rtts
        paper: FCT 2-10x better than the state of the art
        source: abstract
        range: [2, 10]
      - <<: *fct
        text: The web-search flows' mean FCT of a lossy rival over NüWa's
        metric: groups.0.all_flows.fct_ns.mean
        note: Long flows make this mean, and congestion control sets their time.
    figures:
      - {metric: *incast-tail, x: recovery, scale: log}
      - {kind: fct, where: gbn}
      - {kind: timeouts}

  - name: severe
    title: Severe incast, against PFC
    note: 192 flows of 64 KB to one of 64 hosts, 2 MiB buffers, and 4 KB flows between the other hosts.
    sweep: severe.yaml
    full:
      note: 960 flows of 64 KB to one of 256 hosts, 4 MiB buffers, and 4 KB flows between the other hosts.
      seeds: 3
      set:
        topology.leaf_spine.leaves: 16
        switch.buffer: 4MiB
        workload.0.incast.senders: h16-h255
        workload.1.poisson.hosts: h1-h255
        workload.1.poisson.duration: 5ms
    columns:
      - {metric: groups.0.all_flows.fct_ns.p99, label: incast p99 FCT}
      - {metric: groups.1.all_flows.fct_ns.p50, label: bystanders' median FCT}
      - &bystanders {metric: groups.1.all_flows.fct_ns.p99, label: bystanders' p99 FCT}
      - timeouts.total
      - pauses
      - protection.dropped
    claims:
      - &lossless
        text: The bystanders' p99 FCT under PFC over NüWa's
        metric: *bystanders
        of: pfc
        over: nuwa-nic
        beside: timeouts.setting_rtts
        paper: FCT 100x lower than a lossless fabric
        source: abstract
        range: [100, inf]
      - {<<: *lossless, text: The bystanders' median FCT under PFC over NüWa's, metric: groups.1.all_flows.fct_ns.p50}
      - <<: *lossless
        text: The incast flows' p99 FCT under PFC over NüWa's
        metric: groups.0.all_flows.fct_ns.p99
        note: PFC keeps the receiver's link full of useful packets, which no lossy fabric can better.
    figures:
      - {metric: *bystanders, x: recovery, scale: log}
      - {kind: fct, where: gbn}

  - name: storage
    title: Storage IOPS
    note: 16 clients keep 8 requests of 32 KiB each open at one server for 40 ms. Half are READs.
    sweep: storage.yaml
    full:
      note: 24 clients keep 8 requests of 32 KiB each open at 4 servers for 200 ms. Half are READs.
      seeds: 5
      set: {workload.0.storage.clients: 24, workload.0.storage.servers: 4, workload.0.storage.duration: 200ms}
    columns: [storage.iops, storage.latency_ns.p99, timeouts.total, protection.share, protection.dropped]
    claims:
      - text: NüWa's IOPS over the plain lossy fabric's
        metric: storage.iops
        of: *nuwa
        over: lossy
        as: gain
        beside: timeouts.setting_rtts
        paper: about +300%
        source: abstract
        range: [250, 350]
        note: While one client waits for its timer, the others use the server's link. Without congestion control, timeouts are all that holds go-back-N back.
    figures:
      - {metric: storage.iops, x: recovery, where: dcqcn, title: IOPS with DCQCN}
      - {metric: storage.iops, x: recovery, where: {congestion: none}, title: IOPS without congestion control}

  - name: allreduce
    title: Ring all-reduce
    note: 4 groups of 4 hosts, 4 MB a member, on 2:1 oversubscribed leaves with 1 MiB buffers.
    sweep: allreduce.yaml
    full:
      note: 16 groups of 16 hosts, 64 MB a member, on 2:1 oversubscribed leaves with 4 MiB buffers.
      seeds: 3
      set:
        topology.leaf_spine: &large {leaves: 16, spines: 8, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}
        switch.buffer: 4MiB
        workload: [{allreduce: {hosts: 16, groups: 16, placement: spread, size: 64MB}}]
    columns: &job [collective.jct_ns, timeouts.total, retransmissions.total, protection.dropped]
    claims: &faster
      - text: A lossy rival's job time over NüWa's
        metric: collective.jct_ns
        of: [lossy, tlt, tlt-200KB]
        over: nuwa-nic
        beside: timeouts.setting_rtts
        paper: 5.5-13.7x
        source: abstract
        range: [5.5, 13.7]
        note: >
          NüWa gains only where the rival has timeouts, and TLT removes them too. Without congestion control, timeouts
          are all that holds go-back-N back, so removing them makes it slower.
    figures:
      - {metric: collective.jct_ns, x: recovery, where: dcqcn, title: Job time with DCQCN}
      - {metric: collective.jct_ns, x: recovery, where: {congestion: none}, title: Job time without congestion control}

  - name: alltoall
    title: All-to-all
    note: 16 hosts, 2 MB a member, on the same fabric.
    sweep: alltoall.yaml
    full:
      note: 4 groups of 64 hosts, 16 MB a member, on the same fabric.
      seeds: 3
      set:
        topology.leaf_spine: *large
        switch.buffer: 4MiB
        workload: [{alltoall: {hosts: 64, groups: 4, placement: spread, size: 16MB}}]
    columns: *job
    claims: *faster
    figures:
      - {metric: collective.jct_ns, x: recovery}

  - name: collective-timeout
    title: Both collectives under go-back-N, with other timers
    sweep: collective-timeout.yaml
    full: {seeds: 20}
    columns: [collective.jct_ns, timeouts.total, timeouts.setting_rtts]
    claims:
      - {text: The plain lossy fabric's job time over NüWa's, metric: collective.jct_ns, of: lossy, over: nuwa-nic, beside: timeouts.setting_rtts}
    figures:
      - {metric: collective.jct_ns, x: recovery.timeout, scale: log}

  - name: link-loss
    title: A link that loses frames blindly
    note: Not an experiment of the paper. 500 messages of 16 KiB, one at a time, with no congestion.
    sweep: link-loss.yaml
    full: {seeds: 5, set: {workload.0.flow.count: 20000}}
    columns: [all_flows.fct_ns.mean, timeouts.total, {metric: protection.dropped_by_fault, label: protected packets lost}]
    claims:
      - text: Admission cannot save a packet from the link, so mean FCT is as without protection
        metric: all_flows.fct_ns.mean
        of: *nuwa
        over: lossy
        beside: timeouts.setting_rtts
    figures:
      - {metric: timeouts.total, x: faults.0.probability}
