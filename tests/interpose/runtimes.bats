#!/usr/bin/env bats
# The exported cuda* functions: each caller reaches its own runtime, and each call counts once.

load interpose

@test "two plugins each reach their own runtime, by a tail call too, and each call counts once" {
    both runtimes two_local
    same "$(report '[(.sites | map(.api) | unique), .totals.allocations, (.failures | map(.count) | add)]')" \
        '[["cudaMalloc"],8,8]'
}

@test "a plugin reaches its own runtime past a global one of another version" {
    both runtimes global_and_local
}

@test "a tail call reaches the only runtime" {
    both runtimes only_runtime
}

@test "a tail call reaches the runtime that served the thread last, even if that is another's" {
    same "$(without_shim runtimes tail_call_after_other)" own
    same "$(with_shim runtimes tail_call_after_other)" last
}

@test "a runtime that has been unloaded is not called again" {
    both runtimes replaced
}

@test "choosing between runtimes leaves a pending dlerror to be read" {
    both runtimes pending_dlerror
}

@test "a runtime function found by dlvsym is recorded all the same, by the driver's hook" {
    both runtimes by_version
    same "$(report '[.sites[].allocations]')" '[1]'
}

@test "a runtime that bypasses the driver is recorded once, unpooled" {
    same "$(with_shim runtimes bypassing)" abc
    same "$(report '[.sites[] | [.api, .device, .allocations, .frees, .allocated_bytes]] | sort')" \
        '[["cudaMalloc",1,1,0,100],["cudaMalloc",1,1,1,20]]'
    same "$(report '[.copies[] | [.api, .direction, .calls, .bytes]] | sort')" \
        '[["cudaMemcpy","DtoH",1,3],["cudaMemcpy","HtoD",1,4]]'
    same "$(report '[.pool.hits, .frames[.sites[0].stack[0]].function]')" '[0,"bypassing"]'
}

@test "the longest argument list of any runtime version arrives whole" {
    check_nine_arguments
}
