#!/usr/bin/env bash
# Compiles kernels written in Kotlin, Scala and Groovy, and compares each with the JVM on the given devices.
#   tests/languages/run.sh [DEVICE]...
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=${GYRE_BUILD:-$here/../../build}
work=$build/tests/languages
classes=$work/classes

cmake --build "$build" --target java_tests
if [[ $here/pom.xml -nt $work/compilers.path ]]; then
    mvn --batch-mode --quiet --file "$here/pom.xml" dependency:build-classpath "-Dmdep.outputFile=$work/compilers.path"
fi
path=$(<"$work/compilers.path"):$build/lib/gyre.jar:$build/tests/classes

# compile SOURCE CLASS COMPILER [OPTION...]
compile() {
    if [[ $here/$1 -nt $classes/$2.class ]]; then
        java -XX:TieredStopAtLevel=1 -cp "$path" "${@:3}" -classpath "$path" -d "$classes" "$here/$1"
    fi
}
mkdir -p "$classes"
compile KotlinKernels.kt KotlinKernelsKt org.jetbrains.kotlin.cli.jvm.K2JVMCompiler -no-stdlib -jvm-target 17
compile ScalaKernels.scala ScalaKernels dotty.tools.dotc.Main
compile GroovyKernels.groovy GroovyKernels org.codehaus.groovy.tools.FileSystemCompiler

status=0
for device in "${@:-cpu}"; do
    for program in KotlinKernelsKt ScalaKernels GroovyKernels; do
        echo "$program on $device"
        "$build/bin/gyre" "-Dgyre.device=$device" -Dtornado.recover.bailout=false -Dgyre.validate=true \
            "-Dgyre.cache.dir=$work/cache" -cp "$classes:$path" "$program" || status=1
    done
done
rm -rf "$work/cache"
exit $status
