# The fourth packet of a flow is lost, and then the NAK for it, so only the sender's timer can recover.
# After a run, "rocelab explain DIR --flow 0" tells the story.
topology:
  star: {hosts: 2, rate: 100Gbps, delay: 1us}
recovery: {name: gbn, timeout: 1ms}
workload:
  - flow: {src: h0, dst: h1, size: 10KiB}
faults:
  - {from: h0, action: drop, match: {flow: 0, packet: 3}, count: 1}
  - {from: h1, action: drop, match: {type: nak}, count: 1}
expect:
  - flows.finished == 1
  - drops.fault == 2
  - timeouts.total == 1
