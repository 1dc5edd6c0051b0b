#!/bin/bash
# Run a package's Go tests in the guest, to see that Linux 6.1 takes the BPF programs too.
#   test-package.sh [PACKAGE [TEST FLAGS...]]     default: ./loader
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go test -C "$here/../.." -c -o "$work/package.test" "${1:-./loader}"
shift || true
"$here/run.sh" "$work/package.test" -- "uname -r; ./package.test -test.short ${*@Q}"
