#!/bin/sh
exec node "$(dirname "$0")/with-node.mjs" "$@"
