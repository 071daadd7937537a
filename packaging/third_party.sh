#!/usr/bin/env bash
# third_party.sh BUILD [TARGET | /LIBRARY]...: prints the Debian packages whose code is in these
# targets of a finished Ninja build, from headers or from archives, or that own these libraries.
set -euo pipefail
build=$1
shift

setting() {
  sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

fail() {
  echo "third_party.sh: $*" >&2
  exit 1
}

[[ $(setting CMAKE_GENERATOR) == Ninja ]] || fail "$build is not a Ninja build"
ninja=("$(setting CMAKE_MAKE_PROGRAM)" -C "$build")
compiler=$(command -v "$(setting CMAKE_CXX_COMPILER)")
targets=() libraries=()
for item; do
  if [[ $item == /* ]]; then libraries+=("$item"); else targets+=("$item"); fi
done
commands=$("${ninja[@]}" -t commands "${targets[@]}")

headers() {
  grep -oP '(?<= -o )\S+\.o\b' <<<"$commands" | xargs "${ninja[@]}" -t deps | sed -n 's|^ \+/|/|p'
}

archives() {
  grep -oP '(?<= )/\S+\.a\b' <<<"$commands" || true
  { grep -oP -- '-Bstatic .*?-Bdynamic' <<<"$commands" || true; } | tr ' ' '\n' | sort -u |
    sed -n 's/^-l\(.*\)/-print-file-name=lib\1.a/p' | xargs -r -n 1 "$compiler"
}

# What is elsewhere is the project's own, or Lua's or Python's, which notices.cmake knows.
files=$({ headers && archives && printf '%s\n' "${libraries[@]}"; } | grep '^/' | sort -u |
  xargs -d '\n' realpath | grep -E '^/usr/(include|lib)' | sort -u) ||
  fail "the toolchain of $build is not the system's"

# dpkg knows some files under /lib and others under /usr/lib.
owners=$(sed 'p; s|^/usr||' <<<"$files" | xargs -d '\n' dpkg-query --search 2>/dev/null || true)
stray=$(sed -E 's|.*: (/usr)?|/usr|' <<<"$owners" | sort -u | comm -13 - <(echo "$files"))
[[ -z $stray ]] || fail "no package owns ${stray%%$'\n'*}, so its licence is unknown"
# The kernel's headers only declare its interface.
sed '/^diversion /d; s/[:,].*//; /^linux-libc-dev$/d' <<<"$owners" | sort -u
