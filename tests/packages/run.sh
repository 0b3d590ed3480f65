#!/usr/bin/env bash
# Builds every package from a fresh clone of HEAD, deletes the clone, and runs programs from each package.
# It installs the Maven artifact into the local repository, and nothing else outside a temporary folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset GYRE_BUILD MAKEFLAGS BUILD PREFIX
export XDG_CACHE_HOME=$work/cache
strict=(-Dtornado.recover.bailout=false)
product=$work/maven/src/main/java/org/example/Product.java

# expect WORDS COMMAND...: the command's output must hold the words.
expect() {
    "${@:2}" >"$work/output" 2>&1 || true
    if ! grep -qF -- "$1" "$work/output"; then
        cat "$work/output"
        echo "FAILED: no \"$1\" from: ${*:2}"
        exit 1
    fi
}

quietly() {
    expect "finished well" bash -c '"$@" && echo finished well' - "$@"
}

check_tree() {
    local tree=$1 flags
    expect "product is correct" "$tree/bin/gyre" "${strict[@]}" "$product"
    expect "c: [3, 3" "$tree/bin/tornado" "${strict[@]}" \
        -m tornado.examples/uk.ac.manchester.tornado.examples.arrays.ArrayAddInt
    expect "printKernel" cat "$tree/share/man/man1/gyre.1"
    expect "LLVM" cat "$tree/share/doc/gyre/licenses/llvm-19-dev.txt"

    export PKG_CONFIG_PATH=$tree/lib/pkgconfig
    read -ra flags <<<"$(pkg-config --cflags --libs gyre)"
    quietly javac -cp "$(pkg-config --variable=jar gyre)" -d classes c/Kernels.java
    quietly cc -std=c99 -Wall -Wextra -Werror c/main.c "${flags[@]}" "-Wl,-rpath,$tree/lib" -o with-pkg-config
    expect ": correct" ./with-pkg-config classes
}

# check_cmake FOLDER OPTION...
check_cmake() {
    quietly cmake -G Ninja -S c -B "$@"
    quietly cmake --build "$1" --target example
    expect ": correct" "$1/example" "$1/classes"
}

cd "$work"
echo "packages: a fresh clone"
git clone -q "file://$root" clone
cp -r clone/examples/{c,maven} .
quietly make -C clone install package maven "PREFIX=$work/installed"
expect "product is correct" clone/build/bin/gyre "${strict[@]}" "$product"
newest_javac=$(sed -n 's/^GYRE_JAVAC_22:FILEPATH=//p' clone/build/CMakeCache.txt)
mv clone/build/packages/gyre*.{deb,tar.gz} .

echo "packages: FetchContent"
check_cmake fetched "-DGYRE_GIT=file://$work/clone" "-DGYRE_GIT_TAG=$(git -C clone rev-parse HEAD)"
rm -rf clone fetched

echo "packages: make install, moved"
mv installed "moved tree"
expect "product is correct" "moved tree/bin/gyre" "${strict[@]}" "$product"
check_cmake found "-DCMAKE_PREFIX_PATH=$work/moved tree"
quietly c++ -fsyntax-only -Wall -Wextra -Wpedantic -Werror -x c++ "moved tree/include/gyre.h"

echo "packages: the tarball"
tar --extract --file gyre-*.tar.gz
check_tree "$(echo "$work"/gyre-*/)"

echo "packages: the .deb"
dpkg-deb --extract gyre_*.deb deb
check_tree "$work/deb/usr"

echo "packages: Maven"
quietly mvn --batch-mode --file maven/pom.xml "${strict[@]}" package
expect "Tests run: 1, Failures: 0, Errors: 0, Skipped: 0" cat maven/target/surefire-reports/*.txt
jar=$(grep -o '[^:"]*/gyre-[0-9.]*\.jar' maven/target/surefire-reports/*.xml | sed -n 1p)
expect "TaskGraph.java" jar --list --file "${jar%.jar}-sources.jar"
expect "TaskGraph.html" jar --list --file "${jar%.jar}-javadoc.jar"
for java in java ${newest_javac:+"${newest_javac%c}"}; do
    expect "product is correct" "$java" "${strict[@]}" -cp "$jar:maven/target/sample-1.jar" org.example.Product
    expect "product is correct" "$java" "${strict[@]}" -p "$jar:maven/target/sample-1.jar" \
        -m org.example/org.example.Product
    expect "product is correct" "$java" "${strict[@]}" -jar maven/target/sample-1-all.jar
done

echo "packages: bad places"
expect "no native library for linux-sparc" java -Dos.arch=sparc -jar maven/target/sample-1-all.jar
expect "Set XDG_CACHE_HOME" env "XDG_CACHE_HOME=$work/output/cache" java -jar maven/target/sample-1-all.jar
expect "Set JAVA_HOME" env "JAVA_HOME=$work" ./with-pkg-config classes
rm deb/usr/lib/gyre.jar
expect "gyre.jar" ./with-pkg-config classes
echo "packages: all passed"
