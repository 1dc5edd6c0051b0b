#!/bin/sh
# Install rocelab under a prefix, or remove it from there.
#   install.sh BIN_DIR PREFIX
#   install.sh --remove PREFIX
set -eu
umask 022
bin=$1 prefix=$2 source=$(dirname "$0")/..
share=$prefix/share
bash=$share/bash-completion/completions
zsh=$share/zsh/site-functions
fish=$share/fish/vendor_completions.d
man=$share/man/man1
# Debian's zsh looks only here for a package's functions.
case $prefix in */usr) zsh=$share/zsh/vendor-completions ;; esac

rm -f "$prefix/bin/rocelab" "$prefix/bin/lab-up" "$bash/rocelab" "$bash/lab-up" "$zsh/_rocelab" "$fish/rocelab.fish" \
	"$man/rocelab.1.gz" "$man/lab-up.1.gz"
rm -rf "$share/rocelab" "$share/doc/rocelab"
[ "$bin" != --remove ] || exit 0

mkdir -p "$prefix/bin" "$bash" "$zsh" "$fish" "$man" "$share/rocelab" "$share/doc/rocelab"
for program in rocelab lab-up; do
	install -m 755 "$bin/$program" "$prefix/bin/"
done
"$bin/rocelab" completion bash >"$bash/rocelab"
"$bin/rocelab" completion zsh >"$zsh/_rocelab"
"$bin/rocelab" completion fish >"$fish/rocelab.fish"
"$bin/rocelab" manual >"$man/rocelab.1"
gzip -9n "$man/rocelab.1"
ln -s rocelab "$bash/lab-up"
ln -s rocelab.1.gz "$man/lab-up.1.gz"
cp -R "$source/examples" "$share/rocelab/"
find "$source" -maxdepth 1 \( -name docs -o -name '*.md' \) -exec cp -R {} "$share/doc/rocelab/" \;
cp "$source/LICENSE" "$share/doc/rocelab/copyright"
chmod -R go-w,a+rX "$share/rocelab" "$share/doc/rocelab"
