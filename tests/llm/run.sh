#!/usr/bin/env bash
# Tests examples/llm on the default device, with its default model, which is fetched once into the build folder.
#   tests/llm/run.sh [chat] [jvm] [files] [model]
set -euo pipefail
# shellcheck source=tests/support.sh
source "$(dirname "$0")/../support.sh"
export GYRE_BUILD=$build XDG_CACHE_HOME=$build/tests/llm
chat=("$root/examples/llm/chat.sh" -Dtornado.recover.bailout=false)

junit() {
    build_java_tests
    expect "--benchmark" "${chat[@]}" --help
    local path
    path=$build/examples/llm/classes:$(<"$build/examples/llm/libraries.path")$(printf ':%s' "$build"/tests/junit/*.jar)
    quietly javac "${quick_jvm[@]/#/-J}" -proc:none -cp "$path:$build/lib/gyre.jar" -d classes "$root/tests/llm/$1.java"
    "$build/bin/gyre" -Dtornado.recover.bailout=false -Dgyre.validate=true "-Dtests.reference=$root/tests/llm/reference.json" \
        -cp "classes:$path" org.junit.platform.console.ConsoleLauncher --disable-banner --disable-ansi-colors \
        --fail-if-no-tests --select-class "org.example.llm.$1"
}

part_chat() {
    expect "The capital of France is Paris." "${chat[@]}" "What is the capital of France?"
    refused "There is no $work/config.json" "${chat[@]}" --model "$work" Hello
    refused "--weights takes bf16, half or int8" "${chat[@]}" --weights int4
}

# Each format has a JVM of its own, whose compiler then sees only that one.
part_jvm() {
    local format question=(--tokens 16 "Name the planets of the solar system in order.")
    for format in bf16 half int8; do
        "${chat[@]}" --weights "$format" "${question[@]}" >device.txt
        "${chat[@]}" --weights "$format" --jvm "${question[@]}" >jvm.txt
        expect Mercury cat device.txt
        quietly diff jvm.txt device.txt
    done
}

part_files() { junit FilesTest; }
part_model() { junit LlamaTest; }

if (($# == 0)); then set -- chat jvm files model; fi
run_parts "$@"
