#!/usr/bin/env bash
# The steps of `make bundle` and `make bundle-tests`; see cmake/Bundle.cmake.
#   scripts/bundle.sh jre|product|tests BUILD JDK
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
step=$1 build=$2 jdk=$3
stage=$build/bundle/$step
rm -rf "$stage"
mkdir -p "$stage/gyre"
cd "$stage/gyre"

pack() {
    tar --create --directory "$stage" --owner=0 --group=0 --blocking-factor=1 gyre
}

case $step in
jre)
    # The compiler runs .java files, the desktop module reads and writes pictures, and JUnit needs the last two.
    "$jdk/bin/jlink" --add-modules java.base,jdk.unsupported,jdk.compiler,java.desktop,java.logging,java.management \
        --strip-java-debug-attributes --no-header-files --no-man-pages --output jre
    rm -f jre/lib/ct.sym
    # Without tar's two closing blocks, so that more files can follow.
    pack | head --bytes=-1024 | xz --x86 --lzma2=preset=6 --threads=0 >"$build/bundle/jre.xz"
    ;;
product)
    cmake --install "$build" --prefix . --component Unspecified >/dev/null
    # xz does much better than the jar's own compression.
    mkdir "$stage/jar"
    (cd "$stage/jar" && "$jdk/bin/jar" --extract --file ../gyre/lib/gyre.jar)
    rm lib/gyre.jar
    "$jdk/bin/jar" --create --no-compress --no-manifest --file lib/gyre.jar -C "$stage/jar" .
    { cat "$build/bundle/jre.xz" && pack | xz --x86 --lzma2=preset=2 --threads=0; } >"$build/gyre-bundle.tar.xz"
    du --si "$build/gyre-bundle.tar.xz"
    ;;
tests)
    mkdir scripts tests bench
    cp "$root"/scripts/{bench,junit,prepare}.sh scripts
    cp -r "$build"/tests/{classes*,junit,*.so} tests
    cp -r "$build/bench/classes" bench
    pack | xz -2 >"$build/gyre-bundle-tests.tar.xz"
    du --si "$build/gyre-bundle-tests.tar.xz"
    ;;
esac
rm -rf "$stage"
