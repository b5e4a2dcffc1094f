#!/usr/bin/env bats
# What a reused block carries over from its last owner, and what other processes see of it.

load hazards

PROGRAM=$HAZARDS/reuse

@test "blocks are whole driver allocations, so another process reads the buffer that was exported" {
    both an_importer_reads_the_exported_buffer
    both GPUMEM_RULES='scratchpad:*' an_importer_reads_the_exported_buffer
    both neighbours_are_never_merged
}

@test "an exported block is really freed, and the next one has a new handle" {
    both an_exported_block_is_really_freed
    both a_dma_buf_is_really_freed
    both a_failed_export_marks_nothing
}

@test "a pointer attribute does not pass to the next allocation" {
    both an_attribute_does_not_outlive_its_block
}

@test "a reused block keeps its bytes and buffer id, and a freed pointer looks valid" {
    same "$(without_shim traces_of_the_last_owner)" ""
    same "$(with_shim traces_of_the_last_owner)" $'valid pointer\nsame buffer id\nold bytes'
}

@test "with the pool off, nothing of a freed block remains" {
    with_shim GPUMEM_POOL=off traces_of_the_last_owner >seen
    same "$(<seen)" ""
}

@test "a fill is complete when the allocation returns, and waits for none of the program's work" {
    same "$(with_shim GPUSIM_FILL=poison GPUMEM_FILL=zero fills)" 00
    same "$(with_shim GPUMEM_FILL=poison fills)" ff
    same "$(with_shim GPUMEM_FILL=poison GPUMEM_FREE=defer fills)" ff
}

@test "if the device has no room for the fill's stream, the block goes unfilled with a warning" {
    shimmed GPUSIM_MEMORY=16M GPUSIM_STREAM_BYTES=1M GPUMEM_FILL=poison "$PROGRAM" \
        a_fill_on_a_full_device >last_byte 2>stderr
    same "$(<last_byte)" 00
    contains "$(<stderr)" "cuStreamCreate failed"
}

@test "a pinned block is reused only for the same flags" {
    both pinned_flags_are_exact
}

@test "a block is reused only in its own context, and as its own kind" {
    both blocks_stay_with_their_context_and_kind
}

@test "registered, managed and stream-ordered memory is never cached" {
    both other_kinds_are_never_cached
}

@test "pitched blocks are reused, with whatever pitch the driver would give" {
    for pitch in 128 512 2048; do
        without_shim GPUSIM_PITCH=$pitch pitched_blocks_are_reused >wanted
        with_shim GPUSIM_PITCH=$pitch pitched_blocks_are_reused | diff wanted -
    done
}

@test "a block's range starts at the pointer and exceeds the request by a bounded amount" {
    both GPUSIM_MEMORY=1G the_range_is_the_drivers_own
}
