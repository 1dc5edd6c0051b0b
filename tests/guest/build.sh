#!/bin/bash
# Build a small guest from Debian's packages, with Soft-RoCE and what the kernel datapaths need.
# It installs nothing, and prints the folder that holds kernel, initrd and versions.
# A guest that this script built before is used again.
# Environment:
#   KERNEL_PKG   the kernel package (default: what linux-image-amd64 points to)
#   GUEST_CACHE  where packages and guests are kept (default: ~/.cache/rocelab-guest)
# Needs: apt-get, dpkg-deb, cpio, kmod, xz, ldd.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
cache=${GUEST_CACHE:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/rocelab-guest}
out=$cache/$({ cat "$0"; echo "${KERNEL_PKG:-}"; } | sha256sum | cut -c-12)
mkdir -p "$out"
exec 9>"$cache/lock"
flock 9
[ ! -e "$out/initrd" ] || { echo "$out"; exit; }

kpkg=${KERNEL_PKG:-$(apt-cache depends linux-image-amd64 | awk '/Depends:/ && !n++ {print $2}')}
kver=${kpkg#linux-image-}
pkgs=("$kpkg" busybox-static iproute2 ibverbs-providers ibverbs-utils perftest rdmacm-utils
	libibverbs1 librdmacm1 libibumad3 libpci3 libnl-3-200 libnl-route-3-200 libmnl0)
mods=(veth sch_ingress cls_bpf virtio_pci virtio_net crc32_generic rdma_rxe ib_uverbs rdma_ucm)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
x=$work/x root=$work/root
: >"$out/versions"
# One call fetches them all, since apt takes seconds to start.
missing=()
for p in "${pkgs[@]}"; do
	compgen -G "$cache/${p}_*.deb" >/dev/null || missing+=("$p")
done
[ ${#missing[@]} = 0 ] || (cd "$cache" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${missing[@]}" >&2)
for p in "${pkgs[@]}"; do
	deb=$(printf '%s\n' "$cache/${p}"_*.deb | sort -V | tail -1)
	dpkg-deb -x "$deb" "$x"
	dpkg-deb -W "$deb" >>"$out/versions"
done

# Kernel: unpack the ELF image out of the bzImage, so that QEMU enters it by PVH
# and the emulated CPU does not have to run the decompressor.
bz=$x/boot/vmlinuz-$kver
num() { od -An -tu"$2" -j "$1" -N "$2" "$bz" | tr -d ' '; }
dd if="$bz" of="$work/payload" status=none bs=1M iflag=skip_bytes,count_bytes \
	skip=$((($(num 497 1) + 1) * 512 + $(num 584 4))) count=$(($(num 588 4) - 4))
xz -dc "$work/payload" >"$out/kernel" 2>/dev/null ||
	zstd -dc "$work/payload" >"$out/kernel" 2>/dev/null || cp "$bz" "$out/kernel"

mkdir -p "$root"/{bin,lib,lib64,mod,proc,sys,dev,run,tmp,etc/libibverbs.d}
[ -d "$x/lib/modules" ] && modroot=$x || modroot=$x/usr
depmod -b "$modroot" "$kver"
modprobe -C /dev/null -d "$modroot" -S "$kver" --show-depends -a "${mods[@]}" |
	awk '$1 == "insmod" && !seen[$2]++ {print $2}' | while read -r m; do
	n=$(basename "${m%.xz}")
	xz -dcf "$m" >"$root/mod/$n"
	echo "$n" >>"$root/mod/order"
done

libdirs=$x/usr/lib/x86_64-linux-gnu:$x/lib/x86_64-linux-gnu
add() { # add FILE DIR: copy a program or library and every library it needs
	cp -L "$1" "$root/$2/"
	{ LD_LIBRARY_PATH=$libdirs ldd "$1" 2>/dev/null || true; } | while read -r name arrow path _; do
		[ "$path" != not ] || { echo "$1 needs $name" >&2; exit 1; }
		[ "$arrow" != "=>" ] || [ -e "$root/lib/$name" ] || cp -L "$path" "$root/lib/$name"
	done
}
cp "$x/bin/busybox" "$root/bin/"
cp -L /lib64/ld-linux-x86-64.so.2 "$root/lib64/"
for f in "$x"/usr/bin/{rdma,rping,ibv_devices,ibv_devinfo,ibv_{rc,uc,ud}_pingpong,ib_{send,write,read,atomic}_{bw,lat}}; do
	add "$f" bin
done
add "$x"/usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav*.so lib
add /lib/x86_64-linux-gnu/libgcc_s.so.1 lib # pthread_cancel and pthread_exit load it
echo "driver rxe" >"$root/etc/libibverbs.d/rxe.driver"
echo "127.0.0.1 localhost" >"$root/etc/hosts"

cat >"$root/init" <<'INIT'
#!/bin/busybox sh
# With a /job (see run.sh) the guest runs it and stops. Otherwise it is a Soft-RoCE host (see rxe.sh),
# whose ip4, ip6 and mtu come from the kernel command line.
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
for m in $(cat /mod/order); do insmod /mod/$m; done
if [ -e /job ]; then
	cd /files
	stty -F /dev/ttyS1 -opost
	sh /job </dev/null >/dev/ttyS1 2>&1
	echo "GUEST-STATUS $?"
	stty -F /dev/ttyS1 -opost # waits for the output to drain
	poweroff -f
fi
echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
ip link set lo up
ip link set eth0 mtu $mtu up
ip addr add $ip4/24 dev eth0
ip -6 addr add $ip6/64 dev eth0
rdma link add rxe0 type rxe netdev eth0 || poweroff -f
ulimit -l unlimited
# One shell per connection. The port can be reached only inside the namespace.
printf '#!/bin/sh\nexec sh 2>&1\n' >/bin/session; chmod +x /bin/session
nc -ll -p 2323 -e /bin/session &
echo "RXE-READY $ip4 uptime $(cut -d' ' -f1 /proc/uptime)"
wait
poweroff -f
INIT
chmod +x "$root/init"
find "$root" -exec touch -h -d @0 {} +
(cd "$root" && find . | LC_ALL=C sort | cpio --quiet -o -H newc -R 0:0 --reproducible) >"$out/initrd.new"
mv "$out/initrd.new" "$out/initrd"
echo "$out"
