#!/usr/bin/env bash
# build.sh FOLDER: builds the daemon, and makes the folder a root file system that can run it.
set -euo pipefail
image=$1

cmake -S . -B build -G Ninja -DTIERUP_CLIENTS=OFF -DBUILD_TESTING=OFF \
  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
  -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld
cmake --build build --parallel "$(nproc)"
cmake --install build --component daemon --prefix build/installed --strip

mkdir -p "$image"/{etc,usr/bin,var/lib/dpkg/status.d}
mkdir -m 1777 "$image/tmp"
cp build/installed/bin/{tierupd,tierup-worker,tierup} "$image/usr/bin"
echo 'tierup:x:10001:10001::/nonexistent:/nonexistent' >"$image/etc/passwd"
echo 'tierup:x:10001:' >"$image/etc/group"
echo 'hosts: files dns' >"$image/etc/nsswitch.conf"

mapfile -t libraries < <(ldd "$image"/usr/bin/* | grep -oP '/\S+(?= \(0x)' | sort -u)
cp --dereference --parents "${libraries[@]}" "$image"

# The licence and the version of each package that gave code, so that a scanner can tell what is
# inside.
packages=$(packaging/third_party.sh build tierupd tierup-worker tierup "${libraries[@]}")
for package in $packages; do
  dpkg-query --status "$package" >"$image/var/lib/dpkg/status.d/$package"
  install -D -m 644 {,"$image"}"/usr/share/doc/$package/copyright"
done
cp --recursive --parents /usr/share/common-licenses "$image"
cp --dereference /etc/os-release "$image/etc"
