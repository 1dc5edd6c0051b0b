scenario: collective-fabric.yaml
seeds: 3
variants:
  lossy: {protection: none}
  nuwa-nic: {protection: nuwa-nic}
vary:
  collective:
    allreduce: {workload: [{allreduce: {hosts: 4, groups: 4, placement: spread, size: 4MB}}]}
    alltoall: {workload: [{alltoall: {hosts: 16, size: 2MB}}]}
  recovery.timeout: [1ms, 4ms, 16ms, 67ms]
