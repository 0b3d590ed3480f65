#!/usr/bin/env bash
# Runs JUnit tests in one JVM, with the fall-back off, the IR validated and an empty kernel cache.
#   scripts/junit.sh DEVICE [-Dname=value...] [CLASS | CLASS#METHOD | PACKAGE]...
# A class may be given by its simple name. With none, all tests run, except those tagged `host`; the device `host` runs
# those alone. It exits with 77 when the device is absent. In a checkout it builds first, unless GYRE_BUILD is set.
set -euo pipefail
device=${1:?usage: $0 DEVICE [-Dname=value...] [CLASS | CLASS#METHOD | PACKAGE]...}
shift

# shellcheck source=scripts/prepare.sh
source "$(dirname "$0")/prepare.sh" java_tests
classes=$home/tests/classes
if [[ -d ${classes}22 ]]; then classes+=:${classes}22; fi

options=(-ea -Dtornado.recover.bailout=false -Dgyre.validate=true "-Dtests.home=$home")
case $device in
host | cpu) options+=(-Dgyre.device=cpu) ;;
*)
    options+=("-Dgyre.device=$device")
    # The launcher exits with 2 for a wrong request; anything else is a fault that the tests should show.
    "$home/bin/gyre" "-Dgyre.device=$device" --devices >/dev/null || (($? != 2)) || exit 77
    ;;
esac

selectors=()
for word in "$@"; do
    case $word in
    -*) options+=("$word") ;;
    *.*#*) selectors+=(--select-method "$word") ;;
    *#*) echo "$0: a method needs its class's full name, as in gyre.api.PlanTest#closes" >&2 && exit 2 ;;
    *) selectors+=(--scan-classpath "$classes" --include-classname "(.*\.)?$word([.$].*)?") ;;
    esac
done
if ((${#selectors[@]} == 0)); then
    tags='!host'
    if [[ $device == host ]]; then tags=host; fi
    selectors=(--scan-classpath "$classes" --include-tag "$tags")
fi

"$home/bin/gyre" -XX:+UseSerialGC "${options[@]}" -cp "$classes:$home/tests/junit/*" \
    org.junit.platform.console.ConsoleLauncher --disable-banner --disable-ansi-colors --details=summary \
    --fail-if-no-tests --config junit.jupiter.execution.timeout.default=10m "${selectors[@]}"
