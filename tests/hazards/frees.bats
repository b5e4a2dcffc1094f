#!/usr/bin/env bats
# Frees that are wrong, stream-ordered, or made where the library cannot see them.

load hazards

PROGRAM=$HAZARDS/frees

totals() {
    report '.totals | [.allocations, .frees, .leaked_bytes / 1048576]'
}

@test "a second free of a cached block fails by every route, and leaves the cache sound" {
    both double_frees
    with_shim GPUMEM_FREE=defer double_frees
}

@test "a second free of a block that awaits a peer fails too" {
    both GPUSIM_FREE_WAITS=peers a_double_free_of_a_pending_block
}

@test "null, interior, unknown and wrong-kind pointers get the driver's own answer" {
    both other_bad_frees
}

@test "a stream-ordered free of ordinary memory leaves no record behind" {
    without_shim a_stream_ordered_free_of_ordinary_memory
    with_report a_stream_ordered_free_of_ordinary_memory
    same "$(totals)" '[3,2,3]'
}

@test "a stream-ordered free that fails leaves the block as it was" {
    without_shim a_failed_stream_ordered_free
    with_report a_failed_stream_ordered_free
    same "$(totals)" '[1,1,0]'
}

@test "an address that comes back after an unseen free replaces the old record" {
    without_shim an_address_comes_back_after_an_unseen_free
    with_report an_address_comes_back_after_an_unseen_free
    same "$(totals)" '[4,3,3]'
}
