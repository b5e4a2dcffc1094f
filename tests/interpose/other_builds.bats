#!/usr/bin/env bats
# The library built for AArch64 and run under QEMU, and built without optimisation.

load interpose

# scripts/setup/fetch-aarch64 fills this.
ARM_ROOT=${ARM_ROOT:-$SOURCE/.deps-cache/aarch64}
ARM=aarch64-linux-gnu
TIME_LIMIT=120

# switch_build NAME TARGETS CONFIGURE_ARGUMENT...: builds once, and points the runners at the result.
# From a copy of the sources, as configure allows no second build beside one in the source tree.
switch_build() {
    local top=${OTHER_BUILDS:-$BATS_FILE_TMPDIR} targets
    read -ra targets <<<"$2"
    unset MAKEFLAGS MAKELEVEL
    [[ -d $top/source ]] || make -sC "$BUILD" distdir distdir="$top/source"
    BUILD=$top/$1
    SHIM=$BUILD/libgpumem.so SIM=$BUILD/tests/sim HERE=$BUILD/tests/interpose
    mkdir -p "$BUILD"
    [[ -f $BUILD/Makefile ]] || (cd "$BUILD" && ../source/configure -q --enable-werror \
        --with-cuda="${CUDA_HOME:-/usr/local/cuda}" NVCC=no "${@:3}")
    make -sC "$BUILD" -j "${JOBS:-1}" "${targets[@]}"
}

use_aarch64() {
    command -v $ARM-g++ qemu-aarch64 | wc -l | grep -qx 2 || skip "there is no cross-compiler or no QEMU"
    [[ -d $ARM_ROOT ]] || skip "there is no libunwind for AArch64; run scripts/setup/fetch-aarch64"
    switch_build aarch64 "interpose-binaries tests/main-job/training" --host=$ARM \
        CC=$ARM-gcc CXX=$ARM-g++ CPPFLAGS="-isystem $ARM_ROOT/usr/include/$ARM"
    MORE_LIBRARIES=$ARM_ROOT/usr/lib/$ARM:$ARM_ROOT/lib/$ARM
    # The settings are for the guest alone: QEMU itself must not get the preload.
    plain() {
        local settings=(-E "LD_LIBRARY_PATH=$SIM:$MORE_LIBRARIES")
        while [[ $1 == [A-Z]*=* ]]; do
            settings+=(-E "$1")
            shift
        done
        timeout -k 5 "$TIME_LIMIT" qemu-aarch64 -L /usr/$ARM "${settings[@]}" "$@"
    }
}

check_dlsym_entry() {
    check_malloc_wrappers
    both loading early
    both loading probes_without_cuda
    both GPUSIM_DRIVER=12.0 loading look_ups_with_cuda
    with_shim loading allocate_by_driver_look_up
    same "$(report .totals.allocations)" 2
}

@test "AArch64: dlsym serves RTLD_NEXT, early callers and the driver's names" {
    use_aarch64
    check_dlsym_entry
}

@test "AArch64: wrappers and forwarders pass on every argument, to the caller's own runtime" {
    use_aarch64
    check_arguments
    check_nine_arguments
    both runtimes two_local
}

@test "AArch64: a training loop is pooled, and its leak is found with its stack" {
    use_aarch64
    run -0 --separate-stderr shimmed GPUSIM_STATS=stats.json "$BUILD/tests/main-job/training"
    lacks "$stderr" libunwind
    same "$(report '[.state, .totals.leaked_blocks, .totals.leaked_bytes]')" '["exited",200,800000]'
    stack=$(report '. as $r | .sites[] | select(.leaked_blocks > 0) | [$r.frames[.stack[]].function] | join(" ")')
    [[ $stack == *"log_loss()"*main* ]] || same "$stack" "log_loss() under main"
    (($(report '.device.allocations + .pinned.allocations' stats.json) * 100 <= $(report .totals.allocations) * 3))
}

@test "without optimisation, dlsym serves RTLD_NEXT, early callers and the driver's names" {
    switch_build unoptimised interpose-binaries CFLAGS=-O0
    check_dlsym_entry
}
