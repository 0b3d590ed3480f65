# shellcheck shell=bash
# Sourced with a CMake target's name. Sets `home` to the folder that holds bin/gyre, and gives Gyre an empty cache.
# That folder is GYRE_BUILD if it is set; the checkout's build folder, brought up to date; or the unpacked bundle.
root=$(cd "$(dirname "$0")/.." && pwd)
home=${GYRE_BUILD:-$root}
if [[ -z ${GYRE_BUILD:-} && -f $root/CMakeLists.txt ]]; then
    home=$root/build
    cmake --build "$home" --target "$1"
fi

XDG_CACHE_HOME=$(mktemp -d)
export XDG_CACHE_HOME
trap 'rm -rf "$XDG_CACHE_HOME"' EXIT
