#!/usr/bin/env bats

load copies

@test "a site sums its calls, with a histogram of their sizes" {
    scenario sizes
    same "$(report '.copies | map([.direction, .calls, .bytes, .device]) | sort')" \
        '[["DtoH",1,5,0],["HtoD",8,4202660,0]]'
    same "$(report '.copies[] | select(.calls == 8) | .size_histogram')" \
        '[[16,2],[64,2],[256,1],[4096,1],[16384,1],[4194304,1]]'
    every_copy_is_timed
}

@test "a site's stack leads to the line that copies" {
    scenario one
    same "$(report '.frames[.copies[0].stack[0]].function')" upload
    line=$(report '.frames[.copies[0].stack[0]].line')
    contains "$(sed -n "${line}p" "$SOURCE/tests/copies/scenarios.c")" "cuMemcpyHtoD(device, pinned, bytes)"
}

@test "host time covers the wait for a blocking copy" {
    scenario one GPUSIM_CLOCK=real GPUSIM_COPY_NS=30000000
    same "$(report '.copies[0] | [.device_ns, .host_ns >= 30000000]')" "[30001000,true]"
}

@test "a busy site, which gets a coarser clock, still gathers host time" {
    scenario busy_then_slow GPUSIM_CLOCK=real GPUSIM_COPY_NS=0 GPUSIM_PINNED_MB_PER_S=10
    same "$(report '.copies | map([.calls, .host_ns > 400000000])')" "[[70001,true]]"
}

@test "a copy that fails keeps its error and is not counted" {
    scenario failing
    same "$(timed)" "[[1000,1]]"
}

@test "a captured copy is not a transfer, and its replays lend their time to no site" {
    scenario captured
    same "$(timed)" "[[1000,1],[2000,1]]"
    every_copy_is_timed
}

@test "a peer copy makes the sites of both its blocks cross-device, and no other" {
    scenario peers
    same "$(report '[.sites[] | select(.class == "cross-device" and .kind != "pinned") | .allocated_bytes] | sort')" \
        "[1001,1002,1004,1005]"
    same "$(report '[.copies[] | select(.direction == "PtoP") | .bytes] | sort')" "[10,30,40]"
}

@test "the viewer lists the sites by time, and advises on each sort of waste" {
    scenario wasteful GPUSIM_CLOCK=real GPUSIM_PINNED_MB_PER_S=4000 GPUSIM_PAGEABLE_MB_PER_S=100
    run -0 viewer copies report.json
    contains "$output" "Use a pinned buffer"
    contains "$output" "200 tiny copies"
    contains "$output" "async copies that blocked"
    same "$(viewer copies --json report.json | jq '[.[] | [.host_ns, .device_ns] | max] | . == (sort | reverse)')" true
}

@test "the viewer says why device times are missing" {
    scenario one GPUSIM_CUPTI_TAKEN=1
    run -0 viewer copies report.json
    contains "$output" "another profiler"
}
