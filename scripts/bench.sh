#!/usr/bin/env bash
# Runs the benchmark with an empty cache, so that first runs compile and no earlier tuning counts.
#   scripts/bench.sh [-Dname=value]... [--device NAME] [--suite NAME,...] [--only NAME,...] [--quick] [--no-peers]
#                    [--scale X] [--report FOLDER]
set -euo pipefail
# shellcheck source=scripts/prepare.sh
source "$(dirname "$0")/prepare.sh" bench

options=("-Djava.io.tmpdir=$XDG_CACHE_HOME")
while [[ ${1:-} == -[DX]* ]]; do
    options+=("$1")
    shift
done
"$home/bin/gyre" "${options[@]}" -cp "$home/bench/classes" gyre.bench.Bench -- "$@"
