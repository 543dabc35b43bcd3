#!/usr/bin/env bash
# Builds the conda package from the tarball in a folder, into the channel FOLDER/conda. Then it installs the package
# in a scratch environment and runs the demo from it.
# usage: conda.sh FOLDER
set -euo pipefail
FRAZIL_DIST=$(realpath "$1")
export FRAZIL_DIST
cd "$(dirname "${BASH_SOURCE[0]}")/.."

bash scripts/toolchain.sh rattler-build
PATH=$PWD/.toolchain/rattler-build/bin:$PATH
rattler-build build --recipe conda/recipe.yaml --output-dir "$FRAZIL_DIST/conda" --channel conda-forge --log-style plain
