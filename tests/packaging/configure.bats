#!/usr/bin/env bats
load ../helpers

# A copy, because configure refuses a source tree that has a build in it.
configure() {
    mkdir -p source/scripts source/src
    cp -r "$SOURCE"/{configure,Makefile.in,build-aux} source/
    cp -r "$SOURCE/scripts/setup" source/scripts/
    touch source/src/Makefile.inc
    source/configure --no-create --disable-dependency-tracking NVCC=no "$@"
}

toolkit() {
    mkdir -p "$1/include"
    echo "#define CUDA_VERSION $2" >"$1/include/cuda.h"
}

@test "one run of configure names everything that is missing, with its package" {
    toolkit old 11080
    run -1 configure --with-cuda=old ac_cv_header_{libunwind_h,elfutils_libdw_h,uthash_h}=no
    contains "$output" "CUDA headers, 12.0 or later"
    contains "$output" "libunwind.h: package libunwind-dev"
    contains "$output" "libdw.h: package libdw-dev"
    contains "$output" "uthash.h: package uthash-dev"
}

@test "what only the tests need does not stop configure" {
    run -0 configure --with-cuda="$("$SOURCE/scripts/setup/find-cuda")" ac_cv_path_BATS= CXX=absent
    contains "$output" "bats: package bats"
    contains "$output" "package g++"
    contains "$output" "no usable nvcc"
}

@test "a toolkit that is too old, or lacks a file, is passed over" {
    toolkit old 11080
    toolkit new 12000
    run -0 env CUDA_HOME=old CUDA_PATH=new "$SOURCE/scripts/setup/find-cuda"
    same "$output" new
    run -1 env CUDA_HOME=new "$SOURCE/scripts/setup/find-cuda" include/absent.h
}
