#!/bin/sh
# Runs its arguments with a Node that Pi accepts and the dependencies installed, fetching either if need be.
set -eu
cd "$(dirname "$0")/.."
local_node=$PWD/.node

new_enough() {
  node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b >= 22019 ? 0 : 1)' 2>/dev/null
}

from_conda() {
  command -v micromamba >/dev/null || return 1
  echo "Installing Node 24 from conda-forge into .node/" >&2
  micromamba create --yes --quiet --prefix "$local_node/conda" --override-channels -c conda-forge nodejs=24 >&2
}

from_npm() {
  echo "Installing npm's node@24 package into .node/" >&2
  mkdir -p "$local_node/npm"
  echo '{ "private": true, "allowScripts": { "node": true } }' >"$local_node/npm/package.json"
  npm install --prefix "$local_node/npm" --no-audit --no-fund node@24 >&2
}

if ! new_enough; then
  PATH=$local_node/conda/bin:$local_node/npm/node_modules/node/bin:$PATH
  # The shell remembers where it found the old Node.
  hash -r
  new_enough || { from_conda && hash -r && new_enough; } || { from_npm && hash -r && new_enough; } || {
    echo "Pi needs Node 22.19 or later, and none could be installed. Get one from https://nodejs.org and try again." >&2
    exit 1
  }
fi

# A linked node_modules belongs to another checkout, which keeps it up to date.
if [ ! -L node_modules ] && ! cmp -s package-lock.json node_modules/.installed-lock; then
  echo "Installing dependencies with npm ci" >&2
  # `npm pack --dry-run` hands its flag down through the environment.
  npm ci --include=dev --dry-run=false --no-audit --no-fund >&2
  cp package-lock.json node_modules/.installed-lock
fi

PATH=$PWD/node_modules/.bin:$PATH
exec "$@"
