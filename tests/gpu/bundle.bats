#!/usr/bin/env bats
load ../helpers

BUNDLE="$BATS_FILE_TMPDIR/some where/gpumem-gpu-bundle"

setup_file() {
    [[ -x $BUILD/tests/gpu/bin/workload ]] || return 0
    local packed=$BATS_FILE_TMPDIR/gpumem-gpu-bundle
    env -u MAKEFLAGS make -C "$BUILD" gpu-bundle GPU_BUNDLE="$packed"
    mkdir "${BUNDLE%/*}"
    tar -C "${BUNDLE%/*}" -xzf "$packed.tar.gz"
    rm -r "$packed"
}

setup() {
    [[ -d $BUNDLE ]] || skip "the bundle needs nvcc"
    enter_test_folder
}

# A copy of the bundle in which the workload is this shell script.
bundle_with_workload() {
    cp -rl "$BUNDLE" copy
    rm copy/bin/workload-sim
    printf '#!/bin/bash\n%s\n' "$1" >copy/bin/workload-sim
    chmod +x copy/bin/workload-sim
}

@test "the bundle is under 50 MiB and needs no library but glibc and the driver" {
    (($(du -sm --apparent-size "$BUNDLE" | cut -f1) < 50))
    for file in "$BUNDLE"/{bin,lib}/*; do
        for needed in $(objdump -p "$file" | awk '$1 == "NEEDED" { print $2 }'); do
            [[ $needed =~ ^(ld-linux|lib(c|cuda|dl|gcc_s|m|pthread|rt)\.so) ]] || ls "$BUNDLE/lib/$needed"
        done
    done
    ls "$BUNDLE"/lib/lib{unwind.so.8,dw.so.1}
}

@test "the bundle passes on the simulator, unpacked elsewhere, with no build tools" {
    mkdir bin
    for tool in cat cp date dirname env grep head mkdir mktemp readlink rm sort tail tee timeout uname; do
        ln -s "$(type -P "$tool")" bin/
    done
    ln -s "$(python3 -c 'import sys; print(sys.executable)')" bin/python3
    run --separate-stderr env -i PATH="$PWD/bin" CUDA_HOME=absent "$BUNDLE/run" --simulator
    echo "$output"
    same "$status $stderr" "0 The results are in gpu-results.txt"
    same "$(<gpu-results.txt)" "$output"
    for name in {late_writes,pipeline,capture,pitched,ipc,reset,full_device}\ \({plain,wait,defer}\) \
        "the driver's documented behaviour" "probes: 0 differ" "probe of two CUPTI" \
        "CUPTI's times" "random programs" \
        "microseconds to "{allocate,wait,launch} "milliseconds for a whole"; do
        contains "$output" "PASS  $name"
    done
    contains "$output" "SKIP  nccl: it runs only on a real GPU"
    [[ $output =~ 1024\ MiB(\ +[0-9.]+){5} && ${lines[-1]} =~ ^[0-9]+\ passed,\ 0\ failed ]]
}

@test "with no GPU, every check is skipped with the reason" {
    run -0 env CUDA_VISIBLE_DEVICES=-1 "$BUNDLE/run"
    contains "$output" "SKIP  every check: no usable GPU: "
    contains "$output" "0 passed, 0 failed, 1 skipped"
}

@test "the kernel checks fail when a free does not wait" {
    run -1 env GPUSIM_FREE_WAITS=none "$BUNDLE/run" --simulator kernels
    contains "$output" "FAIL  late_writes (plain)"
}

@test "a program that never reaches the shim is not a pass" {
    bundle_with_workload true
    run -1 copy/run --simulator kernels
    contains "$output" "FAIL  pipeline (wait): the shim reported no hits"
}

@test "a hang cannot take the run past its time, and earlier results are kept" {
    bundle_with_workload '[[ $1 == describe ]] || exec sleep 600'
    run -0 timeout 60 copy/run --simulator --seconds 3 --output results kernels
    contains "$(<results)" "SKIP  full_device (plain): the run's time is used up"
}

@test "leak lists are compared in compute-sanitizer's format" {
    shimmed "$BUILD/tests/gpu/bin/workload-sim" leaks
    printf '========= Leaked %s bytes at 0x7f0000000000\n' 4,096 4096 4,096 1,572,864 >short
    run -1 python3 "$BUNDLE/compare.py" leaks report.json short
    cat short - <<<'========= Leaked 4,194,304 bytes at 0x7f0000000000' >whole
    python3 "$BUNDLE/compare.py" leaks report.json whole
}

@test "a bad argument is named" {
    run -2 "$BUNDLE/run" --seconds soon
    contains "$output" "not soon"
    run -2 "$BUNDLE/run" kernel
    contains "$output" "no such part or option: kernel"
}
