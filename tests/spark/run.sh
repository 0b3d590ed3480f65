#!/usr/bin/env bash
# Tests gyre-spark and its example on a cluster of two executor processes, on loopback. Run `make spark` first.
#   tests/spark/run.sh [build] [tests] [example] [gpus] [compare]
# With no word, all but `compare`, which times the example on COUNT options. The others need `build` to have run.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=${GYRE_BUILD:-$root/build}
built=$build/tests/spark
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Spark's jars are all that its executors need of an installation.
export SPARK_HOME=$work/spark SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost
export SPARK_LOCAL_DIRS=$work XDG_CACHE_HOME=$work/cache
application=$built/example/target/options-1.jar
mkdir "$SPARK_HOME"
ln -s "$built/jars" "$SPARK_HOME"
printf '%s\n' appender.out.{type=Console,name=out} rootLogger.{level=fatal,appenderRef.out.ref=out} >log4j2.properties

# What `Options compare` shows for plain Spark, on the book below.
value="The book is worth 438792.44"
executor_options="-Dtornado.recover.bailout=false -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
submit() {
    java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/sun.nio.ch=ALL-UNNAMED \
        -Dlog4j2.configurationFile=log4j2.properties -cp "$SPARK_HOME/jars/*" org.apache.spark.deploy.SparkSubmit \
        --master 'local-cluster[2,1,512]' --conf spark.executor.memory=512m --conf spark.ui.enabled=false \
        --conf spark.driver.host=127.0.0.1 --conf spark.master.rest.enabled=false \
        --conf spark.scheduler.minRegisteredResourcesRatio=1 --conf spark.cores.max=2 \
        --conf "spark.executor.extraJavaOptions=$executor_options" "$@"
}

build_all() {
    rm -rf "$built"
    mkdir -p "$built"
    cp -r "$root/examples/spark" "$built/example"
    mvn --batch-mode --quiet --file "$built/example/pom.xml" package dependency:copy-dependencies \
        -DincludeScope=provided "-DoutputDirectory=$built/jars"
    javac -g -proc:none -cp "$application:$built/jars/*:$build/tests/junit/*" -d classes "$root"/tests/spark/*.java
    jar --create --file "$built/tests.jar" -C classes .
}

generate() {
    submit --master 'local[2]' --class org.example.Options "$application" generate "$@"
}

# price NAME WORDS [OPTION...]: prices a book of options; the output must hold the words.
price() {
    if [[ ! -d book ]]; then generate book 20000; fi
    submit "${@:3}" --class org.example.Options "$application" price book "$1" >"$1.log" 2>&1 || true
    grep -m 1 -F "$2" "$1.log" || { cat "$1.log" && false; }
}

# price_on_gpu ADDRESS WORDS: the same, with Spark assigning that GPU to each task.
price_on_gpu() {
    printf '#!/bin/sh\necho %s\n' "'{\"name\": \"gpu\", \"addresses\": [\"$1\"]}'" >discover.sh
    chmod +x discover.sh
    price "gpu$1" "$2" --conf "spark.worker.resource.gpu.discoveryScript=$work/discover.sh" \
        --conf=spark.{worker,executor,task}.resource.gpu.amount=1 --conf spark.task.maxFailures=1
}

# PoCL stands in for a host with two GPUs.
check_gpus() {
    export POCL_DEVICES="pthread basic"
    local second
    second=$("$build/bin/gyre" --devices | sed -n '/device=[0-9]*:1\b/{n; s/.*OPENCL -- .* -- //p}')
    price_on_gpu 99 'Spark assigned the GPU "99"'
    if [[ -z $second ]]; then
        echo "SKIPPED the choice among GPUs: there are not two OpenCL devices"
        return
    fi
    rm -rf "$SPARK_HOME/work"
    executor_options+=" -Dgyre.device=opencl -Dtornado.threadInfo=true" price_on_gpu 1 "$value"
    grep -rqF "$second" "$SPARK_HOME/work" --include stdout
}

if (($# == 0)); then set -- build tests example gpus; fi
for part in "$@"; do
    echo "spark: $part"
    case $part in
    build) build_all ;;
    tests)
        submit --jars "$application$(printf ',%s' "$build"/tests/junit/*.jar)" \
            --class org.junit.platform.console.ConsoleLauncher "$built/tests.jar" --select-class SparkTest \
            --disable-banner --disable-ansi-colors --fail-if-no-tests
        ;;
    example) price priced "$value" ;;
    gpus) check_gpus ;;
    compare)
        generate large "${COUNT:-1000000}"
        executor_options=-Dtornado.recover.bailout=false submit --class org.example.Options "$application" compare large
        ;;
    *) echo "Unknown part '$part'" && exit 2 ;;
    esac
done
