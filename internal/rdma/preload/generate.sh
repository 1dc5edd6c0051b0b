#!/bin/sh
# Compile the library for both architectures. Needs x86_64-linux-gnu-gcc, aarch64-linux-gnu-gcc, and the headers
# of libibverbs and librdmacm, which are the same on both. The same compilers give the same bytes.
set -eu
cd "$(dirname "$0")"
export LC_ALL=C
sum=$(cat generate.sh src/* | sha256sum | cut -d' ' -f1)
for target in x86_64:amd64 aarch64:arm64; do
	"${target%:*}-linux-gnu-gcc" -std=gnu11 -O2 -Wall -Werror -D_GNU_SOURCE -DSOURCE_SUM="\"$sum\"" -idirafter /usr/include \
		-fPIC -fvisibility=hidden -fno-strict-aliasing -shared -s \
		-Wl,-z,defs,-z,relro,-z,now,-Bsymbolic,--build-id=none,-z,max-page-size=0x10000,-z,noseparate-code \
		-o "verbs_${target#*:}.so" src/*.c
	chmod -x "verbs_${target#*:}.so"
done
