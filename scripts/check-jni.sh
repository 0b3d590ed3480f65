#!/usr/bin/env bash
# Runs JUnit tests on the CPU under -Xcheck:jni, and fails on its warnings, which the JVM only prints.
#   scripts/check-jni.sh [CLASS | PACKAGE]...
set -euo pipefail
output=$("$(dirname "$0")/junit.sh" cpu -Xcheck:jni -XX:TieredStopAtLevel=1 "$@" 2>&1) || {
    echo "$output"
    exit 1
}
# Not its watch on signal handlers, which may catch an OpenCL driver's in the moment before Gyre undoes them.
if grep -E -A6 'in native method|WARNING: JNI|Warning: Calling other JNI' <<<"$output"; then exit 1; fi
