#!/usr/bin/env bash
# Checks that each folder of src includes only itself and the folders below it.
set -euo pipefail
cd "$(dirname "$0")/../src"

# From the bottom up. The public header is implemented by api.
layers=(base ir frontend analysis passes codegen devices runtime api jni cli)
status=0
for folder in *; do
    if [[ " ${layers[*]} " != *" $folder "* ]]; then
        echo "src/$folder has no place in $0"
        status=1
    fi
done
for index in "${!layers[@]}"; do
    forbidden='\.\./'
    for above in "${layers[@]:index+1}"; do forbidden+="|$above/"; done
    if [[ $forbidden == *api/* ]]; then forbidden+='|gyre\.h'; fi
    if grep -rnsE "^# *include [\"<]($forbidden)" "${layers[index]}"; then status=1; fi
done
if ((status != 0)); then echo "A folder may include only those before it in: ${layers[*]}"; fi
exit "$status"
