#!/usr/bin/env bats
# The demo with only NVIDIA's wheels for a toolkit. These tests download them.
load ../helpers

setup() {
    enter_test_folder
    env -u MAKEFLAGS make -C "$BUILD" distdir distdir="$PWD/source"
    cd source || return
    unset MAKEFLAGS MAKELEVEL
    export CFLAGS='-g -O0 -Werror'
}

demo_names_the_leak() {
    run -0 env CUDA_HOME="$1" scripts/demo
    contains "$(<build-demo/Makefile)" "CUDA_HOME = $1"
    [[ $output =~ serve.*leaky\.c:[0-9]+ ]]
}

@test "the demo runs with the headers that it fetches where there is no toolkit" {
    bash -ec 'source scripts/setup/functions.sh; install_cuda_wheels pip-cuda-headers'
    demo_names_the_leak "$PWD/.deps-cache/cuda"
}

@test "the demo runs with CUDA 12.0's headers" {
    python3 -m pip install --quiet --no-deps --target wheels \
        nvidia-cuda-{runtime,cupti}-cu12==12.0.146 nvidia-cuda-nvcc-cu12==12.0.140
    mkdir cuda
    cp -r wheels/nvidia/cuda_*/include cuda/
    demo_names_the_leak "$PWD/cuda"
}
