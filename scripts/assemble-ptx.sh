#!/usr/bin/env bash
# Assembles every PTX file in a folder with ptxas, which shows without a GPU that the driver would accept it.
# It exits with 77 where ptxas is not installed.
set -euo pipefail
folder=${1:?usage: $0 FOLDER}
command -v ptxas >/dev/null || exit 77

count=$(find "$folder" -name '*.ptx' | wc -l)
if ((count == 0)); then
    echo "No PTX in $folder" >&2
    exit 1
fi
find "$folder" -name '*.ptx' -print0 | xargs -0 -n 1 -P "$(nproc)" ptxas -arch=sm_90a -O0 -o /dev/null
echo "ptxas accepted $count kernels"
