#!/usr/bin/env bats

load growth

PROGRAM=$GROWTH/failures

on_small_device() {
    finish GPUSIM_MEMORY=1G GPUMEM_SNAPSHOT=off "$@"
}

# [recovered, count, MiB] for each entry, in order of time.
shortages() {
    report "[.failures[] | select(.error == \"out-of-memory\") | [.recovered, .count, .bytes / $MiB]]"
}

expect_largest_holders() {
    same "$(query ".failures[] | at(\"need_too_much\") | [.free_bytes, .holders[].bytes | . / $MiB]")" \
        "[464,140,120,100,80,60]"
}

@test "the report is written, and five holders printed, before the error is returned" {
    on_small_device fails_and_vanishes
    same "$(report '[.state, .reason]')" '["running","out-of-memory"]'
    expect_largest_holders
    holds '.sites as $sites | all(.failures[0].holders[]; $sites[.site].leaked_bytes == .bytes)'
    contains "$(head -1 stderr)" "cudaMalloc asked for 900.0 MiB with 464.0 MiB free on device 0, in need_too_much"
    same "$(awk '/held by hold/ { printf "%d ", $2 }' stderr)" "140 120 100 80 60 "
}

@test "probing by failing prints little and is marked as recovered from" {
    on_small_device probes_until_it_fits
    same "$(shortages)" "[[true,1024,1026]]"
    (($(grep -c "out of memory" stderr) <= 3))
    lacks "$(<stderr)" "memory ran out"
}

@test "a fatal failure after thousands of probes is still printed and written" {
    on_small_device probes_then_fails
    same "$(shortages)" "[[true,5120,1026],[false,1,900]]"
    expect_largest_holders
    contains "$(<stderr)" "in need_too_much"
    (($(wc -l <stderr) <= 12))
}

@test "so is one of a new size at the line that kept failing" {
    on_small_device repeats_then_differs
    same "$(shortages)" "[[false,5001,1024]]"
    contains "$(<stderr)" "asked for 1.0 GiB"
}

@test "a success recovers from every try that led to it" {
    on_small_device third_try_succeeds
    same "$(shortages)" "[[true,1,500],[true,1,500]]"
}

@test "one thread's recovery does not hide another's failure at the same line" {
    on_small_device one_thread_recovers
    same "$(shortages)" "[[false,1,2048],[true,1,2048]]"
}

@test "neither a small allocation nor many invalid frees displace the last failure" {
    on_small_device fails_then_frees_rubbish
    same "$(report .state) $(shortages)" "exited [[false,1,900]]"
    expect_largest_holders
}

@test "a failure's holders are those of the memory that ran out" {
    on_small_device GPUSIM_PINNED_LIMIT=64M other_kinds_fail
    same "$(report ".failures | map([.kind, .holders[0].bytes / $MiB, (.holders | length)])")" \
        '[["pinned",48,1],["async",140,5]]'
    same "$(report ".failures[1].free_bytes / $MiB")" 464
}

@test "a second free is shown with the first, whether the block was pooled or not" {
    for setting in GPUMEM_POOL=on GPUMEM_POOL=off MANAGED=1; do
        finish $setting frees_twice
        contains "$(<stderr)" "1 invalid free, the last in second_owner ($(line_of 'second free'))"
        matches "$(shown leaks)" "double free at $(line_of 'second free') .* a block of 3 MiB.* already freed at: first_owner [^ ]*$(line_of 'first free') .* allocated at [^ ]* \(make_buffer\)"
    done
}

@test "a free of an address inside a block has its stack and no earlier free" {
    finish frees_inside_a_block
    same "$(query '.failures[] | at("free_rubbish") | [.error, .earlier_free_stack]')" '["invalid-free",null]'
    same "$(report .totals.leaked_blocks)" 1
}
