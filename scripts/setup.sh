# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034 # the other scripts use it
build_packages=(
  gcc libc6-dev make cmake pkg-config libenet-dev libsodium-dev libzstd-dev
  libjansson-dev libcivetweb-dev libsdl2-dev libpango1.0-dev libcmocka-dev
)

say() {
  printf '\n== %s\n' "$*" >&2
}

# Installs those of the named Debian packages that are missing, saying so first.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "No apt-get here. Make sure that you have your system's versions of: $*"
    return
  fi

  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local as_root=()
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "There is no sudo. Have root run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

cmake_flags=()

# build PRESET [TARGET...]: quiet unless it fails. It is configured with `cmake_flags`,
# and the result is in build/PRESET.
build() {
  local preset=$1 log="$root/build/$1.log"
  shift
  say "Building in build/$preset"
  mkdir -p "$root/build"
  if ! { cmake -S "$root" --preset "$preset" -DTICKWIRE_WERROR="${TICKWIRE_WERROR:-OFF}" "${cmake_flags[@]}" &&
    cmake --build "$root/build/$preset" --parallel "$(nproc)" ${1:+--target "$@"}; } >"$log" 2>&1; then
    tail -n 60 "$log" >&2
    return 1
  fi
}
