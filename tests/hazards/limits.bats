#!/usr/bin/env bats
# How much the pool keeps and lends.

load hazards

PROGRAM=$HAZARDS/limits

setup() {
    enter_test_folder
    export GPUSIM_MEMORY=1G
}

@test "the cache limit caps device and pinned memory separately" {
    same "$(with_shim what_stays_cached)" "32 32"
    same "$(with_shim GPUMEM_CACHE_LIMIT=8M what_stays_cached)" "8 8"
    same "$(with_shim GPUMEM_CACHE_LIMIT=cross-device=4M what_stays_cached)" "32 4"
    same "$(with_shim GPUMEM_CACHE_LIMIT=0 what_stays_cached)" "0 0"
}

@test "reserved memory stays within the headroom of the program's own peak" {
    both reserved_memory_stays_near_the_programs_peak
}

@test "idle pinned memory stays under 5% of the host's" {
    both idle_pinned_memory_is_a_twentieth_of_the_hosts
}

@test "all slack together stays under 1% of the device, and no headroom means none" {
    same "$(with_shim slack_on_an_empty_device)" some
    same "$(with_shim GPUMEM_HEADROOM=0 slack_on_an_empty_device)" none
}

@test "no slack is lent on a device over 90% full" {
    both slack_on_a_device_over_nine_tenths_full
}

@test "no slack is lent to a site whose blocks have not come back" {
    both blocks_that_never_come_back_get_no_slack
}

@test "a free caches nothing while under 5% of the device is free" {
    both a_free_on_a_nearly_full_device
    both "$OLD_DRIVER" a_free_on_a_nearly_full_device
}

@test "the cache is given back when any allocation leaves under 5% of the device free" {
    both GPUMEM_HEADROOM=100% a_miss_nearly_fills_the_device
    both unpooled_memory_nearly_fills_the_device
    both hidden_memory_nearly_fills_the_device
}
