#!/usr/bin/env bash
# Fetches the compiler, libraries and linters into .toolchain/env, unless they are there. It needs no root.
set -euo pipefail

releases=${FRAZIL_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}

fail() {
  echo "toolchain: $*" >&2
  exit 1
}

# The packages that an environment file lists, one a line.
packages() {
  sed -n '/^dependencies:/,$ s/^ *- *\([^ #]*\).*/\1/p' "$1"
}

# A toolchain is good for one pair of environment files, and only in the place where it was installed.
stamp() {
  echo "$prefix"
  { packages environment.yml && packages environment.lock.yml; } | sha256sum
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

cd "$(dirname "${BASH_SOURCE[0]}")/.."
[ "$(uname -sm)" = "Linux x86_64" ] ||
  fail "is for Linux on x86-64, and this is $(uname -sm). Build with plain CMake: see docs/development.md."
mkdir -p .toolchain
home=$(cd .toolchain && pwd -P)
prefix=$home/env
[ "$(cat "$home/stamp" 2>/dev/null)" != "$(stamp)" ] || exit 0
[[ $prefix != *[[:space:]]* ]] ||
  fail "the compiler cannot run from '$prefix', which has a space in it." \
    "Move the checkout, or make .toolchain a link to an empty folder whose path has none."

manager=$(type -P micromamba || type -P mamba || type -P conda || true)
if [ -z "$manager" ]; then
  manager=$home/micromamba
  [ -x "$manager" ] || download_micromamba
  # Home folders on clusters are small, so a micromamba that is ours keeps its packages here.
  export MAMBA_ROOT_PREFIX=$home/mamba
fi

echo "Fetching the toolchain into $prefix with $(basename "$manager"). It takes 2.5 GB and a few minutes."
rm -f "$home/stamp"
if ! create environment.lock.yml; then
  echo "The locked builds could not be installed. Solving environment.yml instead."
  create environment.yml || fail "cannot install environment.yml. Check the network and the disk, then run make again."
fi
# What CMake found belongs to the old toolchain, or to the place that the checkout has moved from.
rm -f build/{release,debug,sanitize}/CMakeCache.txt
stamp >"$home/stamp"
