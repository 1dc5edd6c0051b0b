#!/bin/sh
# Compile the BPF programs. Needs clang, llvm-strip and libbpf's headers.
# One little-endian object serves amd64 and arm64. Linux 6.1 loses bounds in code built for -mcpu=v3.
set -eu
cd "$(dirname "$0")"
go tool bpf2go -go-package bpf -target bpfel -no-global-types programs entry.c -- \
	-mcpu=v2 -Wall -Werror -fno-strict-aliasing -idirafter "/usr/include/$(uname -m)-linux-gnu"
find . -name '*.[ch]' | LC_ALL=C sort | xargs cat | sha256sum | cut -d' ' -f1 >programs.sum
