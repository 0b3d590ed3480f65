#!/usr/bin/env bash
# Packs the sources and the Javadoc, and installs them with the jar into the local Maven repository.
#   packaging/maven/install.sh BUILD
set -euo pipefail
sources=$(cd "$(dirname "$0")/../../java/src" && pwd)
cd "$1/packaging"

rm -rf sources javadoc
cp -r "$sources" sources
cp -r ../java/generated/17/. sources
javadoc -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -quiet -Xdoclint:reference,html,syntax -encoding UTF-8 \
    -notimestamp -d javadoc --source-path sources --module tornado.api
jar --create --file gyre-sources.jar -C sources .
jar --create --file gyre-javadoc.jar -C javadoc .

mvn --batch-mode --no-transfer-progress org.apache.maven.plugins:maven-install-plugin:3.1.2:install-file \
    -Dfile=../lib/gyre.jar -DpomFile=gyre.pom -Dsources=gyre-sources.jar -Djavadoc=gyre-javadoc.jar
