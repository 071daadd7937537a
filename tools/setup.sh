# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by ./dev, which sets $root: the packages each job needs, and how to get them.

build_packages=(
  ccache clang-22 cmake dpkg-dev lld-22 ninja-build patch pkgconf
  libcli11-dev libfmt-dev libgrpc++-dev libprotobuf-dev libprotozero-dev libreadline-dev
  libspdlog-dev libssl-dev llvm-22-dev protobuf-compiler zlib1g-dev
)
runner_packages=(lua5.4 python3)
library_packages=(iso-codes lua-check lua-dkjson lua-filesystem lua-penlight)
test_packages=("${runner_packages[@]}" "${library_packages[@]}" catch2 lua-lpeg time)
bench_packages=("${runner_packages[@]}" "${library_packages[@]}" luajit time)
lint_packages=(clang-format-22 clang-tidy-22 flake8 git mypy shellcheck)

lua_source=${TIERUP_LUA_SOURCE:-$root/.deps/lua5.4}

say() {
  printf 'dev: %s\n' "$*" >&2
}

fail() {
  say "$@"
  exit 1
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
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

# LLVM 22 is only in bookworm-security, which a minimal installation leaves out.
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
  if ! is_debian_12; then
    [[ -z ${TIERUP_LUA_SOURCE:-} ]] || return 0
    say "packages are installed automatically on Debian 12 only. Install your system's"
    say "equivalents of these: $*"
    fail "Then unpack Lua 5.4.4 and set TIERUP_LUA_SOURCE to the folder that contains its src/."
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
  [[ ${missing[*]} != *-22* ]] || enable_security_suite
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Unpacks Debian's source package. Its deb-src list is private, so apt's own set-up stays as it is.
fetch_lua_source() {
  [[ ! -f $lua_source/src/lvm.c ]] || return 0
  [[ -z ${TIERUP_LUA_SOURCE:-} ]] || fail "TIERUP_LUA_SOURCE: $lua_source has no src/lvm.c"
  say "fetching Lua's source into $lua_source"
  [[ -n $(debian_sources) ]] || as_root apt-get update
  local work=$lua_source.download
  rm -rf "$work" "$lua_source"
  mkdir -p "$work/lists/partial" "$work/parts"
  debian_sources | awk '$2 ~ /^bookworm/ { print "deb-src", $1, $2, "main" }' >"$work/sources.list"
  local private=(
    -o "Dir::Etc::sourcelist=$work/sources.list" -o "Dir::Etc::sourceparts=$work/parts"
    -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work"
  )
  apt-get "${private[@]}" update
  (cd "$work" && apt-get "${private[@]}" source lua5.4)
  mv "$work"/lua5.4-*/ "$lua_source"
  rm -rf "$work"
}
