#!/bin/sh
# Compare go-back-N with selective repeat under loss, on XDP if root is to be had.
#   demo.sh [ROCELAB]
set -eu
rocelab=$(command -v "${1:-rocelab}") || { echo "${1:-rocelab} is not installed" >&2; exit 3; }
scenario=$(dirname "$0")/demo.yaml

# sudo may ask for a password only where someone can type it.
can_sudo() {
	command -v sudo >/dev/null || return 1
	sudo -n true 2>/dev/null && return
	[ -t 0 ] && echo "XDP needs root, so the demo uses sudo." && sudo true
}

sudo='' datapath=xdp
if [ "$(id -u)" != 0 ] && can_sudo; then
	sudo=sudo
fi
if ! lacks=$($sudo "$rocelab" doctor 2>&1); then
	printf '%s\n\nXDP cannot run here, so the demo uses the native datapath, which gives the same results.\n\n' "$lacks"
	sudo='' datapath=native
fi

echo "Go-back-N (gbn) against selective repeat (sr), with 0.5% loss and no congestion control, on the $datapath datapath:"
set -- sweep "$scenario" --vary recovery=gbn,sr --set recovery.timeout=100us --seeds 5 --datapath "$datapath"
printf '$ %s\n\n' "${sudo:+$sudo }$rocelab $*"
exec $sudo "$rocelab" "$@"
