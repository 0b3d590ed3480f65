#!/usr/bin/env bash
# Runs the examples of this folder on the default device, after `make`, and checks what they print.
#   examples/languages/run.sh [javascript] [graalpy] [numpy] [ruby] [r]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=${GYRE_BUILD:-$here/../../build}
work=$build/examples/languages
mkdir -p "$work"
export JAVA_TOOL_OPTIONS="-Dtornado.recover.bailout=false -XX:TieredStopAtLevel=1 ${JAVA_TOOL_OPTIONS:-}"

if [[ $here/pom.xml -nt $work/runtimes.path ]]; then
    mvn --batch-mode --quiet --file "$here/pom.xml" dependency:build-classpath "-Dmdep.outputFile=$work/runtimes.path"
fi
runtimes=$(<"$work/runtimes.path")
export CLASSPATH=$build/lib/gyre.jar:$work
javac -cp "$CLASSPATH:$runtimes" -proc:none -d "$work" "$here"/*.java
newest_javac=$(sed -n 's/^GYRE_JAVAC_22:FILEPATH=//p' "$build/CMakeCache.txt")

run() {
    case $1 in
    javascript) java -cp "$CLASSPATH:$runtimes" Polyglot "$here/lengths.js" ;;
    graalpy) java -cp "$CLASSPATH:$runtimes" Polyglot "$here/lengths_graal.py" ;;
    numpy)
        python3 -m venv "$work/python" &&
            "$work/python/bin/pip" install --quiet --no-compile JPype1==1.6.0 numpy==2.2.6 &&
            JAVA_HOME=$(dirname "$(realpath "$newest_javac")")/.. "$work/python/bin/python" "$here/lengths_numpy.py"
        ;;
    ruby) java -cp "$CLASSPATH:$runtimes" org.jruby.Main "$here/lengths.rb" ;;
    r) Rscript "$here/lengths.R" ;;
    *) echo "There is no example for '$1'" ;;
    esac
}

if (($# == 0)); then set -- javascript graalpy numpy ruby r; fi
status=0
for language in "$@"; do
    if [[ $language == numpy && -z $newest_javac ]]; then
        echo "numpy: SKIPPED, as it needs a JDK 22 or later"
    elif output=$(run "$language" 2>&1) && grep -x "lengths: 5 13 17" <<<"$output"; then
        echo "$language: passed"
    else
        printf '%s\n%s: FAILED\n' "$output" "$language"
        status=1
    fi
done
exit "$status"
