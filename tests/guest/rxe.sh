#!/bin/bash
# Run Soft-RoCE guests under QEMU, each behind a tap of its own in a private namespace.
#   rxe.sh up N [PROGRAM...]   boot guest N (1-9) as 198.18.0.N behind tapN, with these programs added
#   rxe.sh exec N COMMAND      run a command in guest N, print its output and return its status
#   rxe.sh down                stop the guests and remove the namespace
# The namespace is 198.18.0.254 on every tap and forwards nothing, so guests meet only through a lab.
# Environment: NS (rxelab), GUEST (what build.sh prints), MTU (1500), TIMEOUT (300 s for exec).
set -euo pipefail
ns=${NS:-rxelab} mtu=${MTU:-1500}
state=/run/rocelab-guests-$ns
inns() { ip netns exec "$ns" "$@"; }

case ${1:-} in
up)
	n=${2:?which guest?}
	shift 2
	guest=${GUEST:-$("$(dirname "$0")/build.sh")}
	if [ ! -d "$state" ]; then
		ip netns add "$ns" # fails if the name is someone else's
		mkdir "$state"
		inns ip link set lo up
		# A new namespace inherits this from the machine.
		inns sh -c 'echo 0 >/proc/sys/net/ipv4/ip_forward'
	fi
	inns ip tuntap add "tap$n" mode tap
	inns ip link set "tap$n" mtu "$mtu" up
	inns ip addr add 198.18.0.254 peer "198.18.0.$n" dev "tap$n"

	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work/root/bin"
	[ $# = 0 ] || cp -L "$@" "$work/root/bin"
	# The kernel unpacks one archive after another.
	{ cat "$guest/initrd"; (cd "$work/root" && find . | cpio --quiet -o -H newc -R 0:0); } >"$work/initrd"

	: >"$state/$n.log"
	# vnet_hdr=off: no offloads, so a capture shows whole frames with real checksums.
	inns qemu-system-x86_64 -accel tcg -M pc -cpu qemu64 -smp 1 -m 256 \
		-nodefaults -display none -no-reboot -daemonize -pidfile "$state/$n.pid" \
		-serial "file:$state/$n.log" -kernel "$guest/kernel" -initrd "$work/initrd" \
		-append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable no_timer_check ip4=198.18.0.$n ip6=fd00:198:18::$n mtu=$mtu" \
		-netdev "tap,id=n,ifname=tap$n,script=no,downscript=no,vnet_hdr=off" \
		-device "virtio-net-pci,netdev=n,mac=02:00:00:00:00:0$n,romfile="
	for _ in $(seq 1500); do
		grep -aq RXE-READY "$state/$n.log" && TIMEOUT=5 "$0" exec "$n" true 2>/dev/null && exit 0
		[ -e "$state/$n.pid" ] || break
		sleep 0.2
	done
	echo "guest $n did not come up; its console:" >&2
	cat "$state/$n.log" >&2
	exit 1
	;;
exec)
	n=${2:?which guest?}
	shift 2
	# shellcheck disable=SC2016
	exec ip netns exec "$ns" timeout "${TIMEOUT:-300}" bash -c '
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
