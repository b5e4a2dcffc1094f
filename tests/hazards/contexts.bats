#!/usr/bin/env bats
# The end of a context, by every route, and faults in one. The simulator always reuses a dead
# context's handle, and aborts if it is passed one.

load hazards

PROGRAM=$HAZARDS/contexts

@test "a reset or last release drops the context's blocks without freeing them" {
    for symbol in cuDevicePrimaryCtx{Reset,Release}{,_v2}; do
        both ENDED_BY="$symbol" a_primary_context_ends
    done
}

@test "a destroy or detach drops the context's blocks without freeing them" {
    for symbol in cuCtxDestroy cuCtxDestroy_v2 cuCtxDetach; do
        both ENDED_BY="$symbol" a_created_context_ends
    done
}

@test "blocks that ended with their context are reported as swept away" {
    with_report ENDED_BY=cuDevicePrimaryCtxReset a_primary_context_ends
    same "$(report '[.totals.leaked_blocks, ([.sites[].swept_blocks] | add)]')" '[2,2]'
}

@test "destroying a green context can end the primary one" {
    both a_green_context_holds_the_last_retain
}

@test "a destroyed green context is never used again, however the program got its handle" {
    both a_green_context_ends_alone
    both a_green_context_known_through_its_stream_ends
}

@test "a release or detach that is not the last keeps the cache" {
    both only_the_last_release_ends_it
    both only_the_last_detach_ends_it
    both only_the_last_detach_ends_a_primary_context
}

@test "a reset leaves other contexts' caches alone" {
    both other_contexts_keep_their_caches
}

@test "a new context with an old handle gets none of the old blocks" {
    both a_handle_comes_back_after_an_unseen_end
    both GPUSIM_DRIVER=11.8 ENDED_BY=cuCtxDestroy_v2 a_created_context_ends
}

@test "a dead context's handle never reaches the driver" {
    both the_current_context_was_destroyed_by_another_thread
    both GPUSIM_FREE_WAITS=peers a_peer_ends_while_a_block_waits_for_it
}

@test "after a device fault the free and every later allocation return it, until a reset" {
    both a_free_reports_a_fault
    both "$OLD_DRIVER" a_free_reports_a_fault
}

@test "a fault turns the pool off for its own context alone" {
    both a_fault_stays_in_its_context
}

@test "a cached allocation can succeed after a fault, until a hooked call sees the fault" {
    same "$(without_shim a_fault_that_no_hook_has_seen)" reported
    same "$(with_shim a_fault_that_no_hook_has_seen)" hidden
    same "$(with_shim GPUMEM_POOL=off a_fault_that_no_hook_has_seen)" reported
}
