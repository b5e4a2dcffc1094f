#!/usr/bin/env bats
load ../helpers

setup() {
    enter_test_folder
    mkdir -p man scripts src/{base,core,pool} tests
    cp -r "$SOURCE"/scripts/{check-includes,lint,lint-cuda.h,setup} scripts/
    cp "$SOURCE"/{.clang-format,.clang-tidy,.shellcheckrc,ruff.toml} .
}

@test "includes may go down the table of folders, and not up" {
    echo '#include "pool/pool.h"' >src/core/a.c
    scripts/check-includes
    echo '#include "core/gate.h"' >src/pool/a.c
    echo '#include "../pool/pool.h"' >src/base/a.c
    run -1 scripts/check-includes
    contains "$output" "src/pool/a.c:1: src/pool may not include core/gate.h"
    contains "$output" "src/base/a.c:1: src/base may not include ../pool/pool.h"
}

@test "the pool may not include CUDA's headers" {
    echo '#include <cuda.h>' | tee src/core/a.c >src/pool/a.c
    run -1 scripts/check-includes
    same "${#lines[@]}" 1
    contains "$output" "src/pool may not include cuda.h"
}

@test "each linter's findings fail the lint" {
    for tool in clang-tidy ruff shellcheck mandoc; do
        command -v "$tool" || command -v "$tool-14" || skip "$tool is not installed"
    done
    echo 'int f(void) {int *p = 0; return *p;}' >tests/a.c
    echo 'import os;' >tests/a.py
    printf '#!/bin/sh\ncd folder\n' >tests/a
    printf '@test "a" {\n    cd folder && rm *\n}\n' >tests/a.bats
    echo '.NOSUCH' >man/a.1
    run -1 scripts/lint tests man
    for linter in clang-format clang-tidy mandoc ruff-check ruff-format shellcheck{,-bats}; do
        contains "$output" "== $linter"$'\n'
    done
    contains "$output" "Dereference of null pointer"
}
