#!/usr/bin/env bats
# The profiled program fails unless the other profiler gets all its records, and only its own.

load copies

# beside PLUGIN WHEN [VAR=VALUE...]
beside() {
    for manner in subscribes enables-first registers-first; do
        quietly "${@:3}" "$COPIES/profiled" "$COPIES/$1" "$2" $manner
        only_host_times handed-over "another profiler"
    done
}

@test "a profiler that started first keeps CUPTI" {
    beside libprofiler.so before
    beside libprofiler_by_dlsym.so before
}

@test "a profiler that starts later is handed CUPTI" {
    beside libprofiler.so after
    beside libprofiler.so after GPUSIM_CUPTI_VERSION=19 GPUSIM_CUPTI_THREAD=1
}

@test "so is one that finds it with dlsym" {
    beside libprofiler_by_dlsym.so after
}

@test "so is one that starts while another thread is copying" {
    for _ in 1 2 3 4 5; do
        quietly "$COPIES/profiled" "$COPIES/libprofiler.so" during subscribes
        only_host_times handed-over "another profiler"
    done
}

@test "GPUMEM_CUPTI=on hands it over too, and says so" {
    for when in before after; do
        run -0 shimmed GPUMEM_CUPTI=on "$COPIES/profiled" "$COPIES/libprofiler.so" $when subscribes
        contains "$output" "copies get no device times: another profiler"
    done
}

@test "a tool that has held the subscriber slot since launch keeps CUPTI" {
    scenario one GPUSIM_CUPTI_TAKEN=1
    only_host_times refused "another profiler or a debugger"
}

@test "beside an injected tool CUPTI is not even loaded" {
    same "$(scenario loads_late CUDA_INJECTION64_PATH=/opt/tool.so)" "not loaded"
    only_host_times off CUDA_INJECTION64_PATH
}

@test "a libcupti that the program has loaded is used in place of any other" {
    quietly GPUMEM_CUPTI_LIBRARY=/no/such/file "$COPIES/profiled" "$COPIES/libprofiler.so" never -
    every_copy_is_timed
}

@test "a probe for CUPTI fails in a program that has none, before and after ours is loaded" {
    plain "$COPIES/scenarios" probes
    scenario probes
    every_copy_is_timed
}
