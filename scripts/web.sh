#!/usr/bin/env bash
# Runs one of the scripts in web/package.json, after fetching the packages that the lock names if need be.
# usage: web.sh SCRIPT [ARGUMENT...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../web"

stamp=node_modules/.lock-in-use
if ! cmp -s package-lock.json "$stamp"; then
  echo "Fetching web/node_modules with npm. It takes 0.4 GB."
  npm ci --loglevel=error >/dev/null
  cp package-lock.json "$stamp"
fi
node build/api-types.ts
exec npm run --silent "$1" -- "${@:2}"
