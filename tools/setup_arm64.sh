# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by ./dev: what building for AArch64 and emulating it take. All goes into .deps, so the
# system gets no second architecture.

arm64_deps=$root/.deps/arm64
arm64_client_packages=(libprotozero-dev libreadline-dev libstdc++-14-dev libxxhash-dev)
! is_debian 12 || arm64_client_packages=("${arm64_client_packages[@]/-14-/-12-}")
arm64_daemon_packages=(
  libevent-dev libfmt-dev libgrpc++-dev libhiredis-dev libprotobuf-dev libspdlog-dev libsqlite3-dev
  libsqlitecpp-dev libssl-dev llvm-22-dev prometheus-cpp-dev zlib1g-dev
  catch2 libcli11-dev nlohmann-json3-dev
)

# unpack_debs FOLDER ARCHIVE...: as a root with a merged /usr, whose links stay inside it.
unpack_debs() {
  local folder=$1 archive link
  shift
  mkdir -p "$folder/usr/lib"
  ln -sfn usr/lib "$folder/lib"
  for archive; do
    dpkg-deb --fsys-tarfile "$archive" | tar --extract --keep-directory-symlink --directory "$folder"
  done
  find "$folder" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$folder$(readlink "$link")" "$link"
  done
}

# fetch_arm64_packages PACKAGE...: unpacks them and what they need into the sysroot.
fetch_arm64_packages() {
  local work=$arm64_deps/download unpacked=$arm64_deps/sysroot/packages apt package missing=()
  for package; do
    grep -qsxF "$package" "$unpacked" || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  say "unpacking arm64's ${missing[*]} into $arm64_deps/sysroot"
  rm -rf "$work"
  mkdir -p "$work/archives/partial"
  touch "$work/status"
  private_apt "$work" deb '' -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
    -o "Dir::State::status=$work/status"
  "${apt[@]}" install --yes --download-only --no-install-recommends "${missing[@]}"
  unpack_debs "$arm64_deps/sysroot" "$work"/archives/*.deb
  printf '%s\n' "${missing[@]}" >>"$unpacked"
  rm -rf "$work"
}

# The emulator must be static, or the loader of this system would see a program's LD_PRELOAD.
fetch_emulator() {
  local work=$arm64_deps/download package=qemu-user
  [[ ! -x $arm64_deps/qemu-aarch64 ]] || return 0
  ! is_debian 12 || package=qemu-user-static
  say "unpacking $package's qemu-aarch64 into $arm64_deps"
  rm -rf "$work"
  mkdir -p "$work"
  (cd "$work" && apt-get download "$package")
  dpkg-deb --fsys-tarfile "$work"/*.deb |
    tar --extract --directory "$work" "./usr/bin/${package/user/aarch64}"
  mv "$work"/usr/bin/* "$arm64_deps/qemu-aarch64"
  rm -rf "$work"
}

# Sets $python to conda-forge's for AArch64, or leaves it empty as find_python does.
find_arm64_python() {
  local prefix=$arm64_deps/python3.14
  python=$prefix/bin/python3.14
  CONDA_SUBDIR=linux-aarch64 install_from_conda_forge "$prefix" 'python=3.14.*=*_cp314' || true
  [[ ! -x $python ]] || return 0
  python=
  say "without micromamba or conda, there is no Python for AArch64, and its client is not built"
  [[ -z ${TIERUP_REQUIRE_PYTHON:-} ]] || exit 1
}
