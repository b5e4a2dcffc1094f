#!/usr/bin/env bats
# Libraries such as UCX that hook the allocator by rewriting its code and relocations.

load hazards

PROGRAM=$HAZARDS/patching

@test "patches on the wrapper and on the driver's function each see a call once" {
    with_report patches_above_and_below
    same "$(report '.totals | [.allocations, .frees]')" '[3,3]'
}

@test "no relocation leads to the driver, so rewriting them cannot send the library in circles" {
    readelf -rW "$SHIM" >relocations
    grep -q dlopen relocations
    run -1 grep -E ' cu(da)?[A-Z]' relocations
}

@test "every wrapper has room for a patch" {
    nm -DS -t d --defined-only "$SHIM" | awk '$4 ~ /^cu/ { print ($2 >= 16 ? "fits" : $4) }' >sizes
    same "$(sort -u sizes)" fits
}

@test "the allocation wrappers begin with instructions that can be moved" {
    [[ $(uname -m) == x86_64 ]] || skip "this reads x86-64 code"
    local address
    nm -D --defined-only "$SHIM" | awk '$3 ~ /^cu(da)?(Mem)?(Alloc|Malloc|Free|HostAlloc)/ { print $1 }' >addresses
    [[ -s addresses ]]
    while read -r address; do
        objdump -d --no-show-raw-insn --start-address=$((16#$address)) \
            --stop-address=$((16#$address + 5)) "$SHIM"
    done <addresses >prologues
    run -1 grep -E ':\s+(j|call|ret)|%rip' prologues
}
