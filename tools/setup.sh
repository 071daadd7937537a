# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by ./dev, which sets $root: the packages each job needs, and how to get them.

build_packages=(
  ccache clang-22 cmake debian-archive-keyring dpkg-dev lld-22 ninja-build patch pkgconf
  libcli11-dev libfmt-dev libgrpc++-dev libprotobuf-dev libprotozero-dev libreadline-dev
  libevent-dev libhiredis-dev libsqlite3-dev libsqlitecpp-dev prometheus-cpp-dev
  libspdlog-dev libssl-dev libxxhash-dev llvm-22-dev nlohmann-json3-dev
  protobuf-compiler zlib1g-dev
)
runner_packages=(python3 time)
library_packages=(
  iso-codes lua-check lua-dkjson lua-filesystem lua-penlight
  python3-jinja2 python3-markdown python3-pycodestyle python3-pygments python3-yaml
)
test_packages=("${runner_packages[@]}" "${library_packages[@]}" catch2 lua-lpeg)
# For luac5.4, and for a host with AddressSanitizer.
test_packages+=(lua5.4 libclang-rt-22-dev)
test_packages+=(openssl redis-server)
test_packages+=(python3-grpcio python3-protobuf)
test_packages+=(chromium g++ gdb graphviz)
bench_packages=("${runner_packages[@]}" "${library_packages[@]}" luajit pypy3)
packaging_packages=(patchelf)
# Unpacked into .deps, since installing them would start a web server. Then what running them takes.
lighttpd_packages=(lighttpd lighttpd-modules-lua)
lighttpd_needs=(liblua5.4-0 nettle-bin libpcre2-8-0 libxxhash0 procps)
test_packages+=("${packaging_packages[@]}" "${lighttpd_needs[@]}" systemd)
lint_packages=(clang-format-22 clang-tidy-22 flake8 git mypy shellcheck)
# From conda-forge, beside a Python that came from there.
python_packaging_packages=(pip scikit-build-core)
python_test_packages=(coverage numpy pytest-xdist uvicorn "${python_packaging_packages[@]}")
# Only for the first version, since they come late to a new one.
first_python_test_packages=(greenlet grpcio pandas)
# There is a client for each. The tests run on the first, and a slice of them on the others.
python_versions=(3.14 3.15)
# For a slice too: one of each collector that the first has had.
old_python_releases=(3.14.0 3.14.4)
# From conda-forge, for the tests of deploy/.
deploy_test_packages=(docker-compose kubernetes-client kubernetes-helm prometheus valkey-server)

lua_source=$(realpath -sm "${TIERUP_LUA_SOURCE:-$root/.deps/lua5.4-debian13}")

say() {
  printf 'dev: %s\n' "$*" >&2
}

fail() {
  say "$@"
  exit 1
}

# is_debian [VERSION]: by default, either of those that have all of the packages above.
is_debian() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsxE "VERSION_ID=\"(${1:-12|13})\"" /etc/os-release
}

as_root() {
  if [[ $EUID -eq 0 ]]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "sudo is not installed. Run this as root, then try again: $*"
  fi
}

# Prints "URI SUITE" for each of the system's sources that is Debian's own.
debian_sources() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
    'Identifier: Packages' 'Origin: Debian' 'Component: main' | sort -u
}

# Debian 12 has LLVM 22 only in bookworm-security, which a minimal installation leaves out.
enable_security_suite() {
  local sources mirror list=/etc/apt/sources.list.d/bookworm-security.list
  sources=$(debian_sources)
  [[ $sources != *' bookworm-security'* ]] || return 0
  mirror=$(awk '$2 == "bookworm" { print $1; exit }' <<<"$sources")
  [[ -n $mirror ]] || fail "apt has no source for Debian 12 (bookworm main)"
  say "adding $list, for LLVM 22"
  as_root tee "$list" <<<"deb ${mirror%/}-security bookworm-security main"
  as_root apt-get update || true
  if [[ $(debian_sources) != *' bookworm-security'* ]]; then
    as_root rm "$list"
    fail "your mirror does not carry bookworm-security. Add a source for it, then try again"
  fi
}

install_missing() {
  if ! is_debian; then
    # shellcheck source=tools/setup_other.sh
    source "$root/tools/setup_other.sh"
    set_up_other_system "$@"
    return
  fi
  local installed package missing=()
  installed=$(dpkg-query -W -f '<${Package} ${db:Status-Status}>' "$@" 2>/dev/null || true)
  for package; do
    [[ $installed == *"<$package installed>"* ]] || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  say "installing ${missing[*]}"
  # A broken third-party source must not stop us; the install fails if Debian's is the broken one.
  as_root apt-get update || true
  if is_debian 12 && [[ ${missing[*]} == *-22* ]]; then
    enable_security_suite
  fi
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# private_apt FOLDER deb|deb-src RELEASE [OPTION...]: sets the array $apt to an apt-get with lists of
# its own, from the mirrors of this system's release. apt's own set-up stays as it is. An empty
# RELEASE is the system's.
private_apt() {
  local work=$1 kind=$2 release=$3
  shift 3
  [[ -n $(debian_sources) ]] || as_root apt-get update
  mkdir -p "$work/lists/partial" "$work/parts"
  debian_sources | awk -v kind="$kind" -v release="$release" '
    release != "" { sub(/^(bookworm|trixie)/, release, $2) }
    $2 ~ /^(bookworm|trixie)(-security)?$/ && !seen[$0]++ {
      print kind, "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]", $0, "main"
    }
  ' >"$work/sources.list"
  apt=(
    apt-get -o "Dir::Etc::sourcelist=$work/sources.list" -o "Dir::Etc::sourceparts=$work/parts"
    -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work" "$@"
  )
  "${apt[@]}" --error-on=any update
}

# Unpacks Debian 13's source package.
fetch_lua_source() {
  [[ ! -f $lua_source/src/lvm.c ]] || return 0
  [[ -z ${TIERUP_LUA_SOURCE:-} ]] || fail "TIERUP_LUA_SOURCE: $lua_source has no src/lvm.c"
  say "fetching Lua's source into $lua_source"
  local work=$lua_source.download apt
  rm -rf "$work" "$lua_source"
  private_apt "$work" deb-src trixie
  (cd "$work" && "${apt[@]}" source lua5.4)
  mv "$work"/lua5.4-*/ "$lua_source"
  rm -rf "$work"
}

# On other systems, the tests take the lighttpd on PATH.
fetch_lighttpd() {
  local folder=$root/.deps/lighttpd archive
  if [[ -d $folder ]] || ! is_debian; then
    return 0
  fi
  say "unpacking ${lighttpd_packages[*]} into $folder"
  [[ -n $(debian_sources) ]] || as_root apt-get update
  local work=$folder.download
  rm -rf "$work"
  mkdir -p "$work"
  (cd "$work" && apt-get download "${lighttpd_packages[@]}")
  for archive in "$work"/*.deb; do
    dpkg-deb --extract "$archive" "$work/files"
  done
  mv "$work/files" "$folder"
  rm -rf "$work"
}

# Whether an interpreter runs, has a GIL, and has the headers that the client is built with.
can_build_for() {
  "$1" -I -c 'import os, sys, sysconfig
sys.exit(bool(sys.abiflags) or not os.path.exists(sysconfig.get_path("include") + "/Python.h"))
' 2>/dev/null
}

# install_from_conda_forge PREFIX PACKAGE[=VERSION]...: those that the folder lacks. Fails if there
# is no micromamba or conda to get them with.
install_from_conda_forge() {
  local prefix=$1 action=install conda package missing=()
  shift
  [[ -d $prefix/conda-meta ]] || action=create
  for package; do
    compgen -G "$prefix/conda-meta/${package%%=*}-[0-9]*" >/dev/null || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  conda=$(type -P micromamba || type -P conda) || return 1
  say "getting ${missing[*]} from conda-forge into $prefix"
  "$conda" "$action" --quiet --yes --prefix "$prefix" --override-channels \
    --channel conda-forge "${missing[@]}" || { say "that failed" && return 1; }
}

# install_deploy_tools PACKAGE...: without them, the tests of deploy/ are skipped.
install_deploy_tools() {
  ! install_from_conda_forge "$root/.deps/deploy" "$@" || return 0
  say "the tests of deploy/ need micromamba or conda, to get $*"
  [[ -z ${TIERUP_REQUIRE_DEPLOY_TOOLS:-} ]] || exit 1
}

# find_python VERSION [PACKAGE...]: sets $python to the one on PATH or else to conda-forge's, which
# goes into .deps with the packages. Leaves it empty if neither is to be had.
find_python() {
  local version=$1 prefix=$root/.deps/python$1
  shift
  if python=$(command -v "python$version"); then
    ! can_build_for "$python" || return 0
    say "passing over $python: it does not run, is free-threaded, or lacks Python.h"
  fi
  python=$prefix/bin/python$version
  install_from_conda_forge "$prefix" "python=$version.*=*_cp${version/./}" "$@" || true
  [[ -x $python ]] || python=
}

has_python() {
  can_build_for "python$1" || [[ -x $root/.deps/python$1/bin/python$1 ]]
}

# find_client_pythons present|all [PACKAGE...]: the same for each version that has a client, into
# the array $pythons. `present` fetches a Python only if there is none at all.
find_client_pythons() {
  local scope=$1 version python versions=()
  shift
  for version in "${python_versions[@]}"; do
    if [[ $scope == all ]] || has_python "$version"; then versions+=("$version"); fi
  done
  pythons=()
  for version in "${versions[@]:-${python_versions[0]}}"; do
    find_python "$version" "$@"
    if [[ -n $python ]]; then
      pythons+=("$python")
      continue
    fi
    say "there is no Python $version, so its client is not built. Put python$version on PATH,"
    say "with its headers, or install micromamba or conda, and it will come from conda-forge."
    [[ -z ${TIERUP_REQUIRE_PYTHON:-} ]] || exit 1
  done
}

# Sets $pythons for the tests, and $releases to those of the old ones that are to be had.
find_tested_pythons() {
  local python release first=${python_versions[0]}
  find_python "$first" "${python_test_packages[@]}" "${first_python_test_packages[@]}"
  releases=()
  for release in ${python:+"${old_python_releases[@]}"}; do
    if install_from_conda_forge "$root/.deps/python$release" "python=$release=*_cp${first/./}"; then
      releases+=("$root/.deps/python$release/bin/python$first")
    fi
  done
  find_client_pythons all "${python_test_packages[@]}"
}

as_cmake_list() {
  local IFS=';'
  printf '%s' "$*"
}
