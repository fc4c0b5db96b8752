#!/bin/sh
# Compares the module's exported packages with released.gz, which is what `apidiff -m -w` wrote for
# the last release. That file stands in for the history, which a shallow clone lacks.
set -eu
apidiff=$1 module=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

gzip -dc "$(dirname "$0")/released.gz" >"$scratch/released"
# It names each internal package on stderr, and succeeds whatever it finds.
"$apidiff" -m -incompatible "$scratch/released" "$module" >"$scratch/changes" 2>"$scratch/log" || { cat "$scratch/log"; exit 1; }
if [ -s "$scratch/changes" ]; then
	echo 'These changes would break code that builds against the last release:'
	cat "$scratch/changes"
	exit 1
fi
