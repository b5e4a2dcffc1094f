#!/usr/bin/env bats
# No lock is held over a call that can block or come back.

load hazards

PROGRAM=$HAZARDS/threads

@test "one thread gets a cached block while another is blocked in a free" {
    both a_hit_beside_a_blocked_free
}

@test "another thread can use the pool during any driver call that the library makes" {
    both another_thread_runs_during_every_driver_call
    with_shim GPUMEM_FREE=defer GPUMEM_FILL=zero another_thread_runs_during_every_driver_call
}

@test "an allocation that cannot fit does not wait for another thread's blocked free" {
    both GPUSIM_FREE_WAITS=peers GPUMEM_CACHE_LIMIT=0 running_out_beside_a_blocked_release
}

@test "another thread may be given an address the moment the driver has it back" {
    local scenario=an_address_comes_back_during_its_free setting
    without_shim FREED_BY=cuMemFree_v2 $scenario
    for setting in GPUMEM_CACHE_LIMIT=0 GPUMEM_POOL=off; do
        with_report "$setting" FREED_BY=cuMemFree_v2 $scenario
        same "$(report '.totals | [.allocations, .frees]')" '[4,3]'
    done
    with_report FREED_BY=cuMemFreeAsync $scenario
    same "$(report '.totals | [.allocations, .frees]')" '[4,3]'
}

@test "another thread may be given a context's handle the moment it is destroyed" {
    without_shim a_handle_comes_back_during_its_destroy
    with_report a_handle_comes_back_during_its_destroy
    same "$(report '[.totals.allocations, .totals.frees, ([.sites[].swept_blocks] | add)]')" '[4,3,1]'
}

@test "a release that is not the last does not wait for another thread's blocked free" {
    both GPUSIM_FREE_WAITS=peers GPUMEM_CACHE_LIMIT=0 \
        a_release_that_is_not_the_last_beside_a_blocked_free
}

@test "a call that comes back into the library from inside the driver passes through" {
    both a_call_from_inside_the_driver
}

@test "threads allocate while others load libraries whose constructors allocate" {
    without_shim PLUGIN="$HAZARDS/plugin.so" allocations_beside_a_loader_that_allocates
    with_report PLUGIN="$HAZARDS/plugin.so" allocations_beside_a_loader_that_allocates
    same "$(report '.totals | [.allocations > 0, .leaked_blocks]')" '[true,0]'
}
