# shellcheck shell=bash
# Sourced after setup.sh by the scripts that build libraries for another system.

# unpack_sources FOLDER PACKAGE... puts each of Debian's source packages in FOLDER/PACKAGE. The
# system's own lists stay as they are.
unpack_sources() (
  local folder=$1 package list
  shift
  install_packages dpkg-dev xz-utils
  mkdir -p "$folder"/apt/{lists/partial,parts,cache}
  cd "$folder/apt" || exit
  for list in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list; do
    [[ ! -e $list ]] || sed -E 's/^Types: deb$/Types: deb-src/; s/^deb /deb-src /' \
      "$list" >"parts/${list##*/}"
  done
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/parts"
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update

  for package in "$@"; do
    [[ ! -d ../$package ]] || continue
    if ! "${apt[@]}" source --download-only "$package" >download.log 2>&1; then
      cat download.log >&2
      say "Debian's source package $package could not be fetched."
      exit 1
    fi
    rm -rf unpacking
    dpkg-source --no-check -x "$package"_*.dsc unpacking >/dev/null 2>&1
    mv unpacking "../$package"
  done
)

# build_library SOURCE BUILD PREFIX [CMAKE FLAGS...]: quiet unless it fails.
build_library() {
  if ! { cmake -S "$1" -B "$2" -G Ninja -DCMAKE_INSTALL_PREFIX="$3" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -DNDEBUG -w" "${@:4}" &&
    cmake --build "$2" --parallel "$(nproc)" && cmake --install "$2"; } >"$2.log" 2>&1; then
    tail -n 40 "$2.log" >&2
    return 1
  fi
}
