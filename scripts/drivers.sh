#!/usr/bin/env bash
# Installs drivers that run without their hardware, in this checkout's .drivers, where a Gyre built here finds them.
# It needs micromamba, and takes about 1 GB. Intel's runtime comes under Intel's own licence.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=${GYRE_BUILD:-$root/build}
drivers=$root/.drivers

"$root/scripts/install-packages.sh" test drivers
mkdir -p "$drivers"/{vendors,oclgrind}

# Oclgrind is too slow to be among the usual devices: choose it with OCL_ICD_VENDORS.
echo /usr/lib/oclgrind/liboclgrind-rt-icd.so >"$drivers/oclgrind/oclgrind.icd"

if [[ $(uname -m) != x86_64 ]]; then echo "Intel's runtime is for x86-64, so there is no SPIR-V, Level Zero or FPGA." && exit; fi
if ! command -v micromamba >/dev/null; then echo "$0: install micromamba, which fetches Intel's runtime" >&2 && exit 1; fi

# The last release that has the FPGA emulator; its CPU device takes SPIR-V. The two pins keep it working with the C++
# library that a Debian 12 JVM has already loaded.
intel=$drivers/intel/lib/intel-ocl-cpu
if [[ ! -f $intel/libintelocl_emu.so ]]; then
    micromamba create --yes --quiet --prefix "$drivers/intel" --channel conda-forge \
        intel-opencl-rt=2023.2.0 tbb=2021.10 libstdcxx-ng=12
fi
echo "$intel/libintelocl.so" >"$drivers/vendors/intel-cpu.icd"
echo "$intel/libintelocl_emu.so" >"$drivers/vendors/intel-fpga.icd"

cmake --build "$build" --target ze_over_opencl
install "$build/tests/libze_over_opencl.so" "$drivers"

# Gyre sets these before it loads a driver, unless they are set. Intel's runtime aborts on processors newer than
# itself unless it is told which instructions to use, and its vectoriser crashes on some kernels and miscompiles others.
cat >"$drivers/environment" <<END
CL_CONFIG_CPU_TARGET_ARCH=core-avx2
CL_CONFIG_USE_VECTORIZER=False
ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1,$drivers/libze_over_opencl.so
ZE_ENABLE_VALIDATION_LAYER=1
ZE_ENABLE_PARAMETER_VALIDATION=1
END
echo "The drivers are in $drivers; \`gyre --devices\` lists what they offer."
