#!/usr/bin/env bash
# Fetches the parts of the toolchain into .toolchain/, unless they are there. It needs no root.
# usage: toolchain.sh [PART...]
#   env        the compiler, libraries and linters; the default
#   node       Node.js, for the web app
#   cuda-12.9  nvcc
#   cuda-11.8  the nvcc for old drivers
#   gcc-11     the g++ that it needs
#   rattler-build  for the conda package
set -euo pipefail

releases=${FRAZIL_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}
debian=${FRAZIL_DEBIAN_URL:-http://deb.debian.org/debian}

fail() {
  echo "toolchain: $*" >&2
  exit 1
}

# The packages that an environment file lists, one a line.
packages() {
  sed -n '/^dependencies:/,$ s/^ *- *\([^ #]*\).*/\1/p' "$1"
}

# A part is good for one list of packages, and only in the place where it was installed.
stamp() {
  echo "$prefix"
  if [ -n "$pinned" ]; then cat "$pinned"; else packages "$wanted" && packages "$locked"; fi | sha256sum
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 2 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --tries 3 --output-document "$2" "$1"
  else
    fail "found neither curl nor wget. Install one, or put micromamba, mamba or conda on the path."
  fi || fail "cannot download $1. Check the network, or put micromamba, mamba or conda on the path."
}

download_micromamba() {
  local address=$releases/micromamba-linux-64 file=$home/micromamba.download published actual
  echo "Downloading $address"
  download "$address" "$file"
  download "$address.sha256" "$file.sha256"
  published=$(awk 'NR == 1 { print $1 }' "$file.sha256" | tr -d '\r')
  actual=$(sha256sum <"$file" | cut -d ' ' -f 1)
  rm "$file.sha256"
  if [ "$actual" != "$published" ]; then
    rm "$file"
    fail "$address does not match its published checksum. Run make again, or install micromamba yourself."
  fi
  chmod +x "$file"
  mv "$file" "$home/micromamba"
}

create() {
  local specs
  mapfile -t specs < <(packages "$1")
  rm -rf "$prefix"
  "$manager" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}"
}

find_manager() {
  manager=$(type -P micromamba || type -P mamba || type -P conda || true)
  [ -z "$manager" ] || return 0
  manager=$home/micromamba
  [ -x "$manager" ] || download_micromamba
  # Home folders on clusters are small, so a micromamba that is ours keeps its packages here.
  export MAMBA_ROOT_PREFIX=$home/mamba
}

install_from_conda_forge() {
  find_manager
  echo "Fetching $prefix with $(basename "$manager"). It takes $size."
  create "$locked" && return
  echo "The locked builds could not be installed. Solving $wanted instead."
  create "$wanted" || fail "cannot install $wanted. Check the network and the disk, then run make again."
}

# Into the current folder, with lists of its own: the machine's apt sources and packages stay as they are.
download_from_debian() {
  local options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache") specs
  mapfile -t specs < <(sed 's/.* \(.*\)_\(.*\)_amd64.deb/\1=\2/' "$1")
  mkdir -p lists/partial cache
  # The pinned checksums stand in for Debian's key, which Ubuntu lacks.
  echo "deb [trusted=yes] $debian bookworm non-free" >sources.list
  apt-get "${options[@]}" update && apt-get "${options[@]}" download "${specs[@]}"
}

install_from_debian() {
  local pins=$PWD/$pinned files=$prefix/debian own="or name your own nvcc 11.8: make CUDA11=ON NVCC11=PATH"
  command -v apt-get >/dev/null || fail "nvcc 11.8 comes from Debian, through apt-get. Build on Debian or Ubuntu, $own"
  echo "Fetching $prefix from Debian's non-free section. It takes $size."
  rm -rf "$prefix"
  mkdir -p "$files" "$prefix/bin"
  (
    cd "$files"
    download_from_debian "$pins" || fail "cannot download nvcc 11.8 from $debian. Check the network, $own"
    sha256sum --check --quiet "$pins" || fail "nvcc 11.8 does not match $pinned. Run make again, $own"
    dpkg-deb --extract nvidia-cuda-toolkit_*.deb .
    # The headers come before 2.7 GB of libraries. tar stops there, which breaks the pipe.
    { dpkg-deb --fsys-tarfile nvidia-cuda-dev_*.deb 2>/dev/null || true; } | tar --extract --occurrence ./usr/include
    mv usr/lib/nvidia-cuda-toolkit/bin/{nvcc,cicc} usr/bin/ptxas "$prefix/bin"
    mv usr/lib/nvidia-cuda-toolkit/libdevice usr/include "$prefix"
  )
  rm -rf "$files"
  cat >"$prefix/bin/nvcc.profile" <<'END'
NVVMIR_LIBRARY_DIR = $(_HERE_)/../libdevice
PATH += $(_HERE_):
INCLUDES += "-I$(_HERE_)/../include" $(_SPACE_)
END
}

is_installed() {
  [ "$(cat "$stamp_file" 2>/dev/null)" = "$(stamp)" ]
}

install_part() {
  local part=$1 prefix=$home/$1 wanted=environments/$1.yml pinned="" stamp_file=$home/$1.stamp size
  case $part in
    env) size="2.5 GB and a few minutes" wanted=environment.yml stamp_file=$home/stamp ;;
    node) size="0.3 GB" ;;
    cuda-12.9) size="0.4 GB" ;;
    cuda-11.8) size="a download of 0.9 GB, and keeps 0.1 GB" pinned=environments/$1.sha256 ;;
    gcc-11) size="0.5 GB" ;;
    rattler-build) size="0.1 GB" ;;
    *) fail "has no part '$part'." ;;
  esac
  local locked=${wanted%.yml}.lock.yml
  ! is_installed || return 0
  [[ $prefix != *[[:space:]]* ]] ||
    fail "the compiler cannot run from '$prefix', which has a space in it." \
      "Move the checkout, or make .toolchain a link to an empty folder whose path has none."

  # Checkouts can share the folder, and one must not remove what another is installing.
  exec 9>>"$home/lock"
  flock 9 || echo "Cannot lock $home/lock. Start no other build until this has ended."
  ! is_installed || return 0

  rm -f "$stamp_file"
  if [ -n "$pinned" ]; then install_from_debian; else install_from_conda_forge; fi
  # What CMake found belongs to the old toolchain, or to the place that the checkout has moved from.
  [ "$part" != env ] || rm -f build/{release,debug,sanitize,thread}/CMakeCache.txt
  stamp >"$stamp_file"
}

cd "$(dirname "${BASH_SOURCE[0]}")/.."
[ "$(uname -sm)" = "Linux x86_64" ] ||
  fail "is for Linux on x86-64, and this is $(uname -sm). Build with plain CMake: see docs/development.md."
mkdir -p .toolchain
home=$(cd .toolchain && pwd -P)
for name in "${@:-env}"; do
  install_part "$name"
done
