#!/usr/bin/env bash
# Solves environment.yml afresh and writes the builds that it gives to environment.lock.yml. Needs micromamba.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
micromamba create --yes --quiet --prefix "$scratch/env" --file environment.yml
{
  echo "# The exact builds of environment.yml, for linux-64. Written by scripts/lock.sh."
  micromamba env export --prefix "$scratch/env" | grep -Ev '^(name:|prefix:|$)'
} >"$scratch/lock"
cp "$scratch/lock" environment.lock.yml
