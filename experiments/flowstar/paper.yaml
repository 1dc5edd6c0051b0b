title: "FlowStar: per-flow credits and fast-converging congestion control"
citation: FlowStar, IEEE/ACM Transactions on Networking 32(3), 2024, doi:10.1109/TNET.2024.3363658.
note: >
  The mechanism and the paper's set-up come from a secondary description. Of the paper itself we have the abstract, which
  gives directions and no figures. The claims with numbers are our own.

experiments:
  - name: victim
    title: A victim flow beside a 16-to-1 incast
    note: >
      The victim shares a link with half of the incast, but not its receiver. Its fair goodput is 46.3 Gb/s, and that of
      each other flow is 5.79. All flows outlast the 40 ms of the run, by design.
    sweep: victim.yaml
    full:
      note: >
        The victim shares a link with half of the incast, but not its receiver. Its fair goodput is 46.3 Gb/s, and that of
        each other flow is 5.79. All flows outlast the 100 ms of the run, by design.
      seeds: 5
      set: {stop: 100ms}
    columns:
      - &victim {metric: flow.0.goodput_gbps, label: victim goodput}
      - {metric: flow.1-16.goodput_gbps, label: mean of incast}
      - {metric: flow.1-16.goodput_gbps.min, label: least of incast}
      - frames.dropped
    claims:
      - text: The victim keeps at least 90% of its fair rate, which is 41.7 Gb/s
        metric: *victim
        of: flowstar
        range: [41.7, inf]
      - text: A shared lane makes victims, and queues for each message do not
        metric: *victim
        of: flowstar
        over: infiniband
        paper: higher
        source: abstract
        range: [1, inf]
    figures:
      - {metric: *victim}
      - {kind: rates, where: [flowstar, infiniband, roce-pfc, hpcc]}

  - name: convergence
    title: Four flows join and leave one receiver
    note: >
      The flows join 1 ms apart, which is 120 round trips. Rates are averaged over 10 round trips, so that is the least
      possible time. It is inf if some rate is still more than 10% from its share when the next flow joins or leaves.
    sweep: convergence.yaml
    full:
      note: >
        The flows join 10 ms apart, which is 1,200 round trips. Rates are averaged over 10 round trips, so that is the least
        possible time. It is inf if some rate is still more than 10% from its share when the next flow joins or leaves.
      seeds: 5
      set:
        series.samples: 500000
        workload.0.flow.size: 450MB
        workload.1.flow: {src: h2, dst: h0, size: 220MB, start: 10ms}
        workload.2.flow: {src: h3, dst: h0, size: 105MB, start: 20ms}
        workload.3.flow: {src: h4, dst: h0, size: 29MB, start: 30ms}
    columns:
      - convergence.max_rtts
      - {metric: convergence.unconverged / convergence.changes, label: share not converged}
      - fairness.jain
      - &last {metric: elapsed_ns, label: last flow ends}
    claims:
      - text: Rates come within 10% of the fair share inside 30 round trips
        metric: convergence.max_rtts
        of: flowstar
        range: [0, 30]
      - text: Jain's index is at least 0.98
        metric: fairness.jain
        of: flowstar
        range: [0.98, 1]
      - text: InfiniBand's congestion control converges slowly, so the same flows take longer
        metric: *last
        of: infiniband
        over: flowstar
        paper: slower
        source: abstract
        range: [1, inf]
    figures:
      - {kind: rates}

  - name: mix
    title: Small messages and 8 MB I/O on a fat tree
    note: 128 hosts at 32 Gb/s, packets of 4096 bytes, and arrivals for 8 ms. The fabric is still filling when they end.
    sweep: mix.yaml
    full:
      note: 128 hosts at 32 Gb/s, packets of 256 bytes, and arrivals for 30 ms. Headers take a quarter of each link.
      set: &paper {mtu: 256, workload.0.poisson.duration: 30ms, warmup: 10ms}
      vary: {workload.0.poisson.load: [10%, 20%, 30%, 40%, 50%, 60%, 70%, 80%, 90%, 100%]}
    columns: &times
      - &small-mean {metric: size.0-64KiB.fct_ns.mean, label: mean of small messages}
      - &small-tail {metric: size.0-64KiB.fct_ns.p99, label: p99 of small messages}
      - &io-mean {metric: size.1MB-.fct_ns.mean, label: mean of 8 MB}
      - &io-tail {metric: size.1MB-.fct_ns.p99, label: p99 of 8 MB}
      - frames.dropped
    claims:
      - &shorter
        text: FlowStar shortens the mean time of all messages, against InfiniBand
        metric: all_flows.fct_ns.mean
        of: flowstar
        over: infiniband
        as: reduction
        paper: shorter
        source: abstract
        range: [0, 100]
      - {<<: *shorter, text: It shortens the tail of small messages, metric: *small-tail}
      - {<<: *shorter, text: It shortens the tail of I/O, metric: *io-tail}
      - {text: "FlowStar against RoCE with PFC, in mean time", metric: all_flows.fct_ns.mean, of: flowstar, over: roce-pfc, as: reduction}
      - {text: "FlowStar against HPCC, in mean time", metric: all_flows.fct_ns.mean, of: flowstar, over: hpcc, as: reduction}
      - {text: "FlowStar against HPCC, in the tail of small messages", metric: *small-tail, of: flowstar, over: hpcc, as: reduction}
    figures:
      - {metric: *small-mean, x: workload.0.poisson.load}
      - {metric: *small-tail, x: workload.0.poisson.load}
      - {metric: *io-mean, x: workload.0.poisson.load}
      - {metric: *io-tail, x: workload.0.poisson.load}

  - name: parts
    title: What each part of FlowStar gives
    note: >
      Not an experiment of the paper. The mix at 40% load: FlowStar without congestion control and with its other schedulers,
      and InfiniBand with lanes of 64 KB.
    sweep: parts.yaml
    full: {set: *paper}
    columns: *times
    claims:
      - {text: Moves and rate control together shorten I/O, metric: *io-mean, of: flowstar, over: credits-only, as: reduction}
      - {text: Serving short messages first shortens their tail, metric: *small-tail, of: short-first, over: flowstar, as: reduction}
    figures:
      - {metric: *small-tail}
      - {metric: *io-mean}
