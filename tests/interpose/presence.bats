#!/usr/bin/env bats
# What the library adds to a process, and what its thread keeps away from.

load interpose

@test "with a driver linked but not yet called there is no thread, descriptor, library or output" {
    same "$(with_shim GPUMEM_SUMMARY=on GPUMEM_TRACE=trace presence before_first_call 2>&1)" \
        "$(without_shim presence before_first_call)"
    same "$(ls -A)" ""
}

@test "a program that neither allocates nor copies gets no thread, file or output" {
    run -0 with_shim GPUMEM_SUMMARY=on GPUMEM_TRACE=trace presence queries_only
    same "$output$(ls -A)" ""
}

@test "signal dispositions and the mask are those of the plain run" {
    both presence signal_settings
    contains "$(<../shimmed.txt)" "12: default 1, own 0, flags 0, blocked 1"
}

@test "the library's threads take none of the program's signals" {
    with_shim GPUMEM_SNAPSHOT=10ms presence signals_awaited
}

@test "snapshots call neither the driver nor the loader, so children forked meanwhile can dlopen" {
    run -0 --separate-stderr with_shim GPUMEM_SNAPSHOT=5ms presence forks_during_snapshots
    same "$output" ""
}

@test "free device memory is sampled rarely, in the program's own calls" {
    samples=$(with_shim presence many_hits)
    ((samples > 0 && samples < 400))
}
