# shellcheck shell=bash disable=SC2154
# Sourced by tools/setup.sh on a system that is neither Debian 12 nor 13.

# What conda-forge calls Debian's packages. It has none for protozero or for Lua's source. Later
# versions of gRPC and fmt lack what the daemon uses.
declare -gA conda_names=(
  [ccache]=ccache [clang-22]='clang=22 clangxx=22' [cmake]=cmake [lld-22]=lld=22
  [ninja-build]=ninja [patch]=patch [pkgconf]=pkg-config [llvm-22-dev]='llvmdev=22.1 zstd'
  [libcli11-dev]=cli11 [libevent-dev]=libevent [libfmt-dev]=fmt=11.2 [libgrpc++-dev]=libgrpc=1.51
  [libhiredis-dev]=libhiredis [libprotobuf-dev]=libprotobuf [libreadline-dev]=readline
  [libspdlog-dev]=spdlog=1.15 [libsqlite3-dev]=libsqlite [libsqlitecpp-dev]=sqlitecpp
  [libssl-dev]=openssl [libxxhash-dev]=xxhash [nlohmann-json3-dev]=nlohmann_json
  [prometheus-cpp-dev]=prometheus-cpp [zlib1g-dev]=zlib [catch2]=catch2
  [debian-archive-keyring]='' [dpkg-dev]='' [libprotozero-dev]='' [protobuf-compiler]=''
)

list_toolchain() {
  say "Install micromamba or conda, and the toolchain will come from conda-forge. Or install:"
  say "  programs: clang 22 (as clang-22 and clang++-22), lld, CMake 3.25 or later, Ninja, ccache,"
  say "    patch, pkg-config, protoc"
  say "  libraries, with their headers: LLVM 22.1, gRPC 1.51, Protobuf, fmt 9 to 11, spdlog,"
  say "    OpenSSL, zlib, SQLite, SQLiteCpp, hiredis, libevent, prometheus-cpp, CLI11,"
  say "    nlohmann/json, xxHash, readline; and Catch2, for the tests"
}

# set_up_other_system DEBIAN-PACKAGE...: uses the system's toolchain if it has clang 22, and else
# conda-forge's, in .deps. Names all that is missing before it fetches anything.
set_up_other_system() {
  local prefix=$root/.deps/toolchain protozero=${TIERUP_PROTOZERO:-/usr/include}
  local package names wanted=() others=() is_complete=1 uses_conda=1
  if [[ ! -d $prefix ]] && command -v clang++-22 >/dev/null; then
    uses_conda=
  elif [[ ! -d $prefix ]] && ! { type -P micromamba || type -P conda; } >/dev/null; then
    say "packages are installed automatically on Debian 12 and 13 only."
    list_toolchain
    is_complete=
  fi
  if [[ -n $uses_conda && ! -f $protozero/protozero/pbf_writer.hpp ]]; then
    say "Install protozero's headers, or set TIERUP_PROTOZERO to the folder with protozero/."
    is_complete=
  fi
  if [[ ! -f $lua_source/src/lvm.c ]]; then
    say "Unpack Lua 5.4.7, 5.4.8 or 5.4.9, and set TIERUP_LUA_SOURCE to the folder with src/."
    is_complete=
  fi
  [[ -n $is_complete ]] || exit 1
  [[ -n $uses_conda ]] || return 0

  for package; do
    read -ra names <<<"${conda_names[$package]:-}"
    wanted+=("${names[@]}")
    [[ -n ${conda_names[$package]+known} ]] || others+=("$package")
  done
  install_from_conda_forge "$prefix" "${wanted[@]}" || fail "cannot get the toolchain"
  [[ ${#others[@]} -eq 0 ]] || say "this also uses what Debian calls: ${others[*]}"
  # This compiler has a system root of its own, and does not look in /usr/include.
  ln -sfn "$(realpath "$protozero/protozero")" "$prefix/include/protozero"
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
}
