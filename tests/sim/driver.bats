#!/usr/bin/env bats
# The simulated driver's own controls. tests/gpu/conformance holds it to NVIDIA's documents.

load ../helpers

TIMING=$SIM/checks/timing
CONTROLS=$SIM/checks/controls

@test "work lands only when its time comes or someone waits" {
    plain "$TIMING" work_lands_when_its_time_comes
    plain "$TIMING" streams_overlap_unless_an_event_orders_them
    plain "$TIMING" a_pageable_source_is_staged
    plain "$TIMING" a_stream_waits_for_a_word
}

@test "a free behind a kernel that waits for a later launch blocks only its own thread" {
    plain "$TIMING" a_blocked_thread_blocks_no_other
}

@test "settings choose whom a free waits for" {
    same "$(plain "$TIMING" waits_of_frees)" $'device: owner\npinned: owner peer'
    same "$(plain GPUSIM_FREE_WAITS=peers GPUSIM_PINNED_FREE_WAITS=owner "$TIMING" waits_of_frees)" \
        $'device: owner peer\npinned: owner'
    same "$(plain GPUSIM_FREE_WAITS=none "$TIMING" waits_of_frees)" $'device:\npinned:'
}

@test "work on freed memory faults the context until a reset" {
    plain "$TIMING" replay_over_freed_memory_faults
}

@test "calls cost virtual time, or real time when asked" {
    plain "$TIMING" calls_cost_their_modelled_time
    plain GPUSIM_CLOCK=real GPUSIM_BLOCK_NS=30000000 "$TIMING" costs_take_real_time
}

@test "an observer can tie a finished copy to its call" {
    plain "$TIMING" an_observer_sees_copies_end
}

@test "threads allocate, copy and free at once" {
    plain "$TIMING" threads_keep_their_own_bytes
}

@test "a full 80 GiB device takes next to no host memory" {
    plain "$CONTROLS" a_full_device_takes_no_host_memory
}

@test "small blocks never overlap, and start zeroed or poisoned" {
    plain "$CONTROLS" small_blocks_never_overlap
    same "$(plain GPUSIM_FILL=poison "$CONTROLS" first_byte)" CB
}

@test "everything that uses device memory can run out of it" {
    plain GPUSIM_MEMORY=64M GPUSIM_{CONTEXT,STREAM,MODULE,FUNCTION,LOCAL,GRAPH,UPLOAD}_BYTES=2M \
        "$CONTROLS" hidden_users_of_memory_can_run_out
}

@test "a stream-ordered pool keeps its threshold until the device needs it" {
    plain "$CONTROLS" a_pool_keeps_memory_up_to_its_threshold
}

@test "processes share a device, and a killed one's memory comes back" {
    plain GPUSIM_SHARED_DEVICES=ledger "$CONTROLS" processes_share_a_device
}

@test "a green context is covered by its primary and keeps it alive" {
    plain "$CONTROLS" a_green_context_holds_the_primary
}

@test "a free queued in another context survives a reset of the owner" {
    plain "$CONTROLS" a_queued_free_outlives_the_owning_context
}

@test "the chosen calls fail, and a fault sticks" {
    same "$(plain GPUSIM_FAIL=cuMemAlloc:2:2,7:999 "$CONTROLS" five_allocations)" "0 2 0 999 0"
    same "$(plain GPUSIM_FAIL=cuMemAlloc_v2:4+:2 "$CONTROLS" five_allocations)" "0 0 0 2 2"
    same "$(plain GPUSIM_FAIL=cuMemAlloc:3:700 "$CONTROLS" five_allocations)" "0 0 700 700 700"
    plain "$CONTROLS" failures_are_injected_at_run_time
}

@test "the counters are written at exit" {
    plain GPUSIM_STATS=stats.%p.json GPUSIM_MEMORY=1G,64M GPUSIM_DEVICES=3 GPUSIM_FAIL=cuMemAlloc:1:2 \
        "$CONTROLS" five_allocations
    same "$(jq -c '[.calls.cuMemAlloc, .symbols.cuMemAlloc_v2, .calls.cuMemFree, .out_of_memory,
        .device.live_bytes, (.devices[] | [.total_bytes, .peak_used_bytes] | map(. / 1048576))]' \
        stats.[0-9]*.json)" '[5,5,0,1,4000,[1024,2],[64,0],[64,0]]'
}

@test "using a destroyed context's handle aborts" {
    ulimit -c 0
    run -134 plain "$CONTROLS" use_a_destroyed_context
    contains "$output" "cuCtxPushCurrent_v2: the context was destroyed"
    same "$(plain GPUSIM_DEAD_CONTEXT=error "$CONTROLS" use_a_destroyed_context)" 709
}

@test "devices say what they are told to be" {
    same "$(plain "$CONTROLS" describe_devices)" "9.0 0;9.0 0;"
    same "$(plain GPUSIM_CAPABILITY=10.3,7.5 GPUSIM_INTEGRATED=on "$CONTROLS" describe_devices)" \
        "10.3 1;7.5 1;"
}

@test "an older driver lacks the newer symbols" {
    same "$(plain GPUSIM_DRIVER=11.8 "$CONTROLS" visible_symbols)" "11080 1 0 0 0"
    same "$(plain GPUSIM_DRIVER=12.0 "$CONTROLS" visible_symbols)" "12000 1 1 0 0"
    same "$(plain GPUSIM_DRIVER=12.4 "$CONTROLS" visible_symbols)" "12040 1 1 1 0"
    same "$(plain "$CONTROLS" visible_symbols)" "13000 1 1 1 1"
}

@test "a future driver changes one function's ABI" {
    plain GPUSIM_FUTURE=cuMemFree "$CONTROLS" a_future_free_has_another_abi
}

@test "a bad setting is named and stops the test" {
    for setting in MEMORY=lots "MEMORY=1G," DEVICES=17 FILL=red FAIL=cuNothing:1:2 FAIL=3 DRIVER=13 \
        FUTURE=cuNothing COLOUR=red; do
        run -2 plain "GPUSIM_$setting" "$CONTROLS" first_byte
        same "$output" "gpusim: GPUSIM_$setting is not understood"
    done
}

@test "the documentation lists every setting" {
    settings=$(sed -n 's/^ *X([a-z_]*, \([A-Z_]*\), .*/\1/p; s/.*(variable, "\([A-Z_]*\)") == 0.*/\1/p' \
        "$SOURCE"/tests/sim/driver/settings.[ch])
    contains "$settings" SHARED_DEVICES
    for setting in $settings; do
        grep -q "\`$setting\`" "$SOURCE/docs/simulator.md" || same "$setting" "a documented setting"
    done
}
