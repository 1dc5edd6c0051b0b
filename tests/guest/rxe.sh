#!/bin/bash
# Run Soft-RoCE guests under QEMU (TCG), each on a tap in a private namespace.
#   rxe.sh up N         boot guest N (1-9): 198.18.0.N, fd00:198:18::N, tapN
#   rxe.sh exec N CMD   run CMD in guest N; prints its output, returns its status
#   rxe.sh down         stop the guests and remove the namespace
# The namespace's own end is br0, 198.18.0.254. It has no route anywhere else.
# Environment: NS (rxelab), GUEST (what build.sh prints), MTU (4200), TIMEOUT (60 s for exec).
set -euo pipefail
ns=${NS:-rxelab} mtu=${MTU:-4200}
state=${TMPDIR:-/tmp}/rxe-state-$ns
inns() { ip netns exec "$ns" "$@"; }

case ${1:-} in
up)
	n=$2
	guest=${GUEST:-$("$(dirname "$0")/build.sh")}
	if [ ! -d "$state" ]; then
		ip netns add "$ns" # fails if the name is someone else's
		mkdir "$state"
		inns ip link set lo up
		inns ip link add br0 address 02:00:00:00:00:fe type bridge mcast_snooping 0
		inns ip addr add 198.18.0.254/24 dev br0
		inns ip addr add fd00:198:18::fe/64 dev br0 nodad
		inns ip link set br0 up
	fi
	inns ip tuntap add "tap$n" mode tap
	inns ip link set "tap$n" mtu "$mtu" master br0 up
	: >"$state/$n.log"
	# vnet_hdr=off: no offloads, so a capture shows whole frames with real checksums.
	inns nice -n 19 qemu-system-x86_64 -accel tcg -M pc -cpu qemu64 -smp 1 -m 256 \
		-nodefaults -display none -no-reboot -daemonize -pidfile "$state/$n.pid" \
		-serial "file:$state/$n.log" -kernel "$guest/kernel" -initrd "$guest/initrd" \
		-append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable no_timer_check ip4=198.18.0.$n ip6=fd00:198:18::$n mtu=$mtu" \
		-netdev "tap,id=n,ifname=tap$n,script=no,downscript=no,vnet_hdr=off" \
		-device "virtio-net-pci,netdev=n,mac=02:00:00:00:00:0$n,romfile="
	for _ in $(seq 900); do
		grep -a RXE-READY "$state/$n.log" && exit 0
		[ -e "$state/$n.pid" ] || break
		sleep 0.2
	done
	cat "$state/$n.log" >&2
	exit 1
	;;
exec)
	n=$2
	shift 2
	# shellcheck disable=SC2016
	inns timeout "${TIMEOUT:-60}" bash -c '
		exec 3<>"/dev/tcp/$1/2323" || exit 125
		printf "( %s\n) </dev/null; echo RXE-STATUS \$?; exit\n" "$2" >&3
		while IFS= read -r l <&3; do
			case $l in *RXE-STATUS\ *) printf %s "${l%RXE-STATUS *}"; exit "${l##* }" ;; esac
			printf "%s\n" "$l"
		done
		exit 125' - "198.18.0.$n" "$*"
	;;
down)
	[ -d "$state" ] || exit 0
	for f in "$state"/*.pid; do
		[ -e "$f" ] || continue
		pid=$(cat "$f")
		[ "$(ip netns identify "$pid" 2>/dev/null)" != "$ns" ] || kill "$pid"
	done
	ip netns del "$ns"
	rm -rf "$state"
	;;
*)
	sed -n '2,7s/^# //p' "$0" >&2
	exit 2
	;;
esac
