#!/bin/sh
# A CI job for a virtual machine. It needs root, and rocelab on the path.
set -eu
examples=$(dirname "$0") lab=ci-$$

# Status 3 says what the machine lacks.
rocelab doctor

# On the virtual clock a slow machine gives the same results, so the scenario's expect lines can be exact.
rocelab run "$examples/lost-packet.yaml" --datapath xdp --force --out results/ci-virtual

# On the wall clock, test what gets through, and not how fast.
trap 'rocelab down --name "$lab"' EXIT
rocelab up "$examples/live-lab.yaml" --name "$lab" >/dev/null
rocelab inject --name "$lab" --from h0 --action drop --match type=data --count 3
rocelab exec --name "$lab" h0 ping -c 1 -W 60 h3
rocelab run "$examples/live-lab.yaml" --lab "$lab" --force --out results/ci-live \
	--set 'expect=[flows.finished == 3, drops.fault == 3]'
