#!/usr/bin/env bats
# A real client's own tests, on the simulator, with and without the shim.

load ../helpers

# expect_same_passes TARGET
expect_same_passes() {
    python3 -c 'import cffi, filecheck, numba, numba_cuda, pytest' ||
        skip "it needs the packages in scripts/setup/pip-full.txt"
    # Some tests fill a tenth of the device.
    local command=(GPUSIM_MEMORY=1G PYTHONDONTWRITEBYTECODE=1
        python3 "$SOURCE/tests/sim/clients/numba_tests.py" "$1")
    TIME_LIMIT=120 plain "${command[@]}" >plain.txt
    TIME_LIMIT=120 shimmed "${command[@]}" >shimmed.txt
    echo "# $1: $(cut -d' ' -f1 plain.txt | sort | uniq -c | xargs)" >&3
    diff plain.txt shimmed.txt
    lacks "$(<plain.txt)" "failed "
    (($(grep -c ^passed plain.txt) > 100))
    same "$(report '.pool.hits > 0')" true
}

@test "numba-cuda's driver tests, which go through cuda-bindings, pass under the shim" {
    expect_same_passes numba-cuda
}

@test "Numba's built-in driver tests, which go through ctypes, pass under the shim" {
    expect_same_passes built-in
}
