#!/usr/bin/env bash
# Checks that each binary loads on Ubuntu 22.04: it needs only the C library, at version 2.35 or older.
# A library may also export nothing but gyre_* and JNI_OnLoad.
#   scripts/check-libraries.sh FILE...
set -euo pipefail
status=0
if getconf GNU_LIBC_VERSION | awk -F . '{ exit $2 <= 36 }'; then
    echo "What is built with a glibc newer than Debian 12's needs that glibc, so there is nothing to check"
    exit 77
fi

complain() {
    if [[ -n $2 ]]; then
        printf '%s:\n%s\n' "$1" "$2"
        status=1
    fi
}

for file in "$@"; do
    needed=$(objdump --private-headers "$file")
    symbols=$(nm --dynamic "$file")
    complain "$file needs more than the C library" \
        "$(awk '$1 == "NEEDED" && $2 !~ /^(libc|libm|ld-linux[^.]*)\.so/ { print $2 }' <<<"$needed")"
    complain "$file needs a glibc newer than 2.35" \
        "$(awk -F '@+GLIBC_' 'NF > 1 && (split($2, part, ".") < 2 || part[2] + 0 > 35)' <<<"$symbols")"
    if [[ $file == *.so* ]]; then
        complain "$file exports too much" "$(awk 'NF == 3 && $3 !~ /^(gyre_|JNI_OnLoad$)/' <<<"$symbols")"
    fi
done
exit "$status"
