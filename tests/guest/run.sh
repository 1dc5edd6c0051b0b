#!/bin/bash
# Run one command as root in Debian's kernel under QEMU, with no network.
#   run.sh FILE... -- COMMAND
# The files and folders are copied to the guest's working folder, with the libraries that they need.
# Prints the command's output and returns its status.
# Environment: GUEST (what build.sh prints), TIMEOUT (900 s), MEMORY (1024 MB).
set -euo pipefail
guest=${GUEST:-$("$(dirname "$0")/build.sh")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
mkdir -p "$root"/{lib,files}

while [ "${1:?usage: run.sh FILE... -- COMMAND}" != -- ]; do
	cp -rL "$1" "$root/files/"
	{ ldd "$1" 2>/dev/null || true; } | awk '$2 == "=>" {print $3}' | xargs -r cp -L -t "$root/lib"
	shift
done
shift
printf '%s\n' "$*" >"$root/job"
# The kernel unpacks one archive after another.
{ cat "$guest/initrd"; (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0); } >"$work/initrd"

timeout "${TIMEOUT:-900}" qemu-system-x86_64 -accel tcg -M pc -cpu qemu64 -smp 1 -m "${MEMORY:-1024}" \
	-nodefaults -display none -no-reboot -serial "file:$work/console" -serial stdio \
	-kernel "$guest/kernel" -initrd "$work/initrd" \
	-append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable no_timer_check" </dev/null || true

status=$(sed -n 's/.*GUEST-STATUS \([0-9]*\).*/\1/p' "$work/console")
[ -n "$status" ] || { echo "the guest did not finish; its console:" >&2; cat "$work/console" >&2; exit 125; }
exit "$status"
