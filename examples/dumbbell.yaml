# Three flows join one after another and share a 25 Gb/s bottleneck. The report shows how their rates converge.
topology:
  rate: 100Gbps
  delay: 1us
  links:
    - {a: h0, b: left}
    - {a: h1, b: left}
    - {a: h2, b: left}
    - {a: left, b: right, rate: 25Gbps, delay: 5us}
    - {a: right, b: h3}
system: roce-pfc
workload:
  - incast: {senders: h0-h2, dst: h3, size: 20MB, stagger: 2ms}
expect:
  - flows.finished == 3
  - marks > 0
