#!/usr/bin/env bash
# Chats with a language model, after `make`. The first run fetches the libraries of pom.xml with Maven.
#   examples/llm/chat.sh [--device NAME] [-DOPTION=VALUE]... [--help | the program's arguments]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=${GYRE_BUILD:-$here/../../build}
work=$build/examples/llm
if [[ ! -x $build/bin/gyre ]]; then echo "Run make in Gyre's checkout first" >&2 && exit 1; fi
mkdir -p "$work"

if [[ $here/pom.xml -nt $work/libraries.path ]]; then
    if ! command -v mvn >/dev/null; then echo "This example needs Maven: apt install maven" >&2 && exit 1; fi
    mvn --batch-mode --quiet --file "$here/pom.xml" dependency:build-classpath "-Dmdep.outputFile=$work/libraries.path" >&2
    touch "$work/libraries.path"
fi
libraries=$(<"$work/libraries.path")
if [[ ! -f $work/compiled || -n $(find "$here" -newer "$work/compiled") ]]; then
    javac -g -proc:none -cp "$build/lib/gyre.jar:$libraries" -d "$work/classes" "$here"/src/main/java/org/example/llm/*.java
    touch "$work/compiled"
fi

options=()
while (($# > 0)); do
    case $1 in
    --device) options+=("${@:1:2}") && shift ;;
    -D* | --explain) options+=("$1") ;;
    *) break ;;
    esac
    shift
done
exec "$build/bin/gyre" "${options[@]}" -cp "$work/classes:$libraries" org.example.llm.Chat "$@"
