#!/usr/bin/env bats
# Only the simulator's libcupti can time a copy here, so a timed copy shows that it was found.

load copies

# place FOLDER [NAME]
place() {
    mkdir -p "$1"
    cp "$SIM/libcupti.so.13" "$1/${2:-libcupti.so.13}"
}

# finds [VAR=VALUE...] [PROGRAM]: with a driver that has no libcupti beside it.
finds() {
    unset CUDA_HOME CUDA_PATH CONDA_PREFIX VIRTUAL_ENV
    mkdir -p driver
    cp "$SIM/libcuda.so.1" driver
    quietly LD_LIBRARY_PATH="$PWD/driver" "$@" >/dev/null
    every_copy_is_timed
}

@test "GPUMEM_CUPTI_LIBRARY names the file" {
    place elsewhere any-name.so
    finds GPUMEM_CUPTI_LIBRARY="$PWD/elsewhere/any-name.so" "$COPIES/scenarios" one
}

@test "if that file is no libcupti, the report says what is wrong and no other is tried" {
    scenario one GPUMEM_CUPTI_LIBRARY="$PWD/missing.so"
    only_host_times absent "missing.so cannot be loaded: No such file"
    echo text >text.so
    scenario one GPUMEM_CUPTI_LIBRARY="$PWD/text.so"
    only_host_times absent "not a usable library"
    scenario one GPUMEM_CUPTI_LIBRARY=libm.so.6
    only_host_times absent "libm.so.6 has no cupti"
    run -0 shimmed GPUMEM_CUPTI=on GPUMEM_CUPTI_LIBRARY=libnone.so "$COPIES/scenarios" one
    contains "$output" "libnone.so was not found"
}

@test "it is found in a toolkit, under any name" {
    for folder in extras/CUPTI/lib64 lib64 targets/x86_64-linux/lib; do
        rm -rf 'cuda [13]'
        place "cuda [13]/$folder"
        finds CUDA_HOME="$PWD/cuda [13]" "$COPIES/scenarios" one
    done
    finds CUDA_PATH="$PWD/cuda [13]" "$COPIES/scenarios" one
}

@test "it is found in a conda environment" {
    place conda/lib
    finds CONDA_PREFIX="$PWD/conda" "$COPIES/scenarios" one
}

@test "it is found in pip's layouts, with the environment active or not" {
    place new/lib/python3.12/site-packages/nvidia/cu13/lib
    finds VIRTUAL_ENV="$PWD/new" "$COPIES/scenarios" one
    place old/lib/python3.9/site-packages/nvidia/cuda_cupti/lib libcupti.so.12
    mkdir old/bin
    ln -s "$COPIES/scenarios" old/bin/program
    finds GPUSIM_DRIVER=12.4 "$PWD/old/bin/program" one
}

@test "it is found beside the program's runtime" {
    place nvidia/cuda_cupti/lib
    mkdir -p nvidia/cuda_runtime/lib
    cp "$SIM"/libcudart.so.* nvidia/cuda_runtime/lib
    finds LD_LIBRARY_PATH="$PWD/driver::$PWD/nvidia/cuda_runtime/lib" "$COPIES/runtime_forms"
}

@test "one that is too new for the driver is passed over, as is one that does not load" {
    place first libcupti.so.11.8
    echo text >first/libcupti.so.12
    cp "$COPIES/libnewer_cuda.so" first/libcupti.so.13
    place second libcupti.so.12
    finds GPUSIM_DRIVER=12.4 LD_DEBUG=files LD_DEBUG_OUTPUT=loads \
        LD_LIBRARY_PATH="$PWD/driver:$PWD/first:$PWD/second" "$COPIES/scenarios" one
    same "$(grep -h 'calling init.*libcupti' loads.* | sed 's/.*run.//')" second/libcupti.so.12
}
