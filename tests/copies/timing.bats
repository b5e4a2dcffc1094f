#!/usr/bin/env bats

load copies

@test "CUPTI is loaded at the first copy, which keeps errno and a pending dlerror" {
    same "$(scenario loads_late)" loaded
    every_copy_is_timed
}

@test "GPUMEM_CUPTI=off never loads it" {
    same "$(scenario loads_late GPUMEM_CUPTI=off)" "not loaded"
    only_host_times off GPUMEM_CUPTI
}

@test "CUPTI does not start while a capture is open, but at the next copy" {
    scenario first_copy_beside_a_capture
    same "$(timed)" "[[1000,0],[2000,1]]"
}

@test "on a nearly full device it starts only if asked to" {
    scenario nearly_full
    only_host_times off "nearly full"
    scenario nearly_full GPUMEM_CUPTI=on
    every_copy_is_timed
}

@test "in Python it starts only if asked to" {
    program='
import ctypes as c
cuda, context, block = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == cuda.cuMemAlloc_v2(c.byref(block), c.c_size_t(8)) == 0
assert cuda.cuMemcpyHtoD_v2(block, b"some text", c.c_size_t(8)) == 0'
    quietly python3 -c "$program"
    only_host_times off Python
    quietly GPUMEM_CUPTI=on python3 -c "$program"
    every_copy_is_timed
}

@test "a refusal leaves host times, and is printed only if CUPTI was asked for" {
    scenario one GPUSIM_CUPTI_REFUSE=35
    only_host_times refused "cuptiActivityEnable returned"
    run -0 shimmed GPUSIM_CUPTI_REFUSE=35 GPUMEM_CUPTI=on "$COPIES/scenarios" one
    contains "$output" "copies get no device times: cuptiActivityEnable returned"
    contains "$output" "(35)"
}

@test "NVIDIA's library refuses without NVIDIA's driver, and the program runs on" {
    find_real_cupti
    # Its release in CUDA 13.2 recurses for ever there, whoever calls it.
    plain python3 -c "import ctypes; ctypes.CDLL('$REAL_CUPTI').cuptiGetVersion(None)" ||
        skip "this libcupti crashes without NVIDIA's driver"
    scenario sizes GPUMEM_CUPTI_LIBRARY="$REAL_CUPTI"
    only_host_times refused CUPTI_ERROR_
}

@test "NVIDIA's library can walk the simulator's buffers" {
    find_real_cupti
    version=$(cat "${CUDA_HOME:-/usr/local/cuda}"/{extras/CUPTI/,}include/cupti_version.h 2>/dev/null |
        awk '$2 == "CUPTI_API_VERSION" && $1 == "#define" { print $3 }')
    plain WALKER="$REAL_CUPTI" GPUSIM_CUPTI_VERSION="$version" \
        "$COPIES/profiled" "$COPIES/libprofiler.so" before subscribes
    # Records of another version have other lengths, and it notices.
    run ! plain WALKER="$REAL_CUPTI" GPUSIM_CUPTI_VERSION=14 \
        "$COPIES/profiled" "$COPIES/libprofiler.so" before subscribes
}

@test "CUPTI's thread takes no signals, and its memory is not the program's" {
    same "$(scenario with_cupti_thread GPUSIM_CUPTI_THREAD=1 GPUSIM_CUPTI_DEVICE_BYTES=3200000)" blocked
    same "$(report '[.sites[] | select(.kind == "device") | .allocated_bytes]')" "[4194304]"
}

@test "copies from several threads are timed, with buffers coming back on CUPTI's" {
    scenario threads GPUSIM_CUPTI_THREAD=1 GPUSIM_CUPTI_REVERSE=1
    same "$(report '[.copies[].calls] | add')" 12001
    every_copy_is_timed
}

@test "records in any order, and with any lost, are joined to the right calls" {
    "$COPIES/joining"
}

@test "dropped records are counted, and their copies get no time" {
    scenario some GPUSIM_CUPTI_DROP_EVERY=7
    # Each copy makes three records.
    same "$(report .cupti.dropped_records)" $((2000 * 3 / 7))
    same "$(report 'all(.copies[]; .calls == 1000 and .timed_calls > 500 and .timed_calls < 800)')" true
    times_are_true
}

@test "records without timestamps give no time, and the report says so" {
    scenario some GPUSIM_CUPTI_UNTIMED_EVERY=4
    same "$(report '[.copies[].timed_calls] | add')" 1500
    times_are_true
    scenario one GPUSIM_CUPTI_UNTIMED_EVERY=1
    only_host_times on "no complete record"
}

@test "memory stays bounded however many copies run" {
    gained_kib=$(scenario many)
    ((gained_kib < 1024))
    same "$(report '[.copies[].calls] | add')" 400000
    every_copy_is_timed
}

@test "copies that stay queued for too long are forgotten, and not given another's time" {
    scenario long_queue
    same "$(report '.copies[0] | [.calls, .timed_calls]')" "[70000,65536]"
    times_are_true
}

@test "device times reach the snapshots of a program that has stopped copying" {
    scenario works_on GPUMEM_SNAPSHOT=50ms
    same "$(report .state)" running
    every_copy_is_timed
}

@test "the snapshot thread calls neither CUPTI nor the driver" {
    scenario sleeps GPUMEM_SNAPSHOT=50ms
    same "$(timed)" "[[1000,0]]"
}

@test "the last copy before exit is timed, before the driver shuts down" {
    for shutdown in early late; do
        scenario in_flight_at_exit GPUSIM_SHUTDOWN=$shutdown GPUSIM_STATS=stats.json
        every_copy_is_timed
        same "$(jq .calls_after_shutdown stats.json)" 0
    done
}

@test "a copy that never ends does not hold up the exit, or the times of others" {
    scenario stuck_at_exit
    same "$(timed)" "[[1000,1],[2000,0],[3000,1]]"
    times_are_true
}

@test "the last copies before a reset, a destroy or a last release are timed" {
    for name in reset destroyed released; do
        scenario $name
        every_copy_is_timed
    done
}

@test "a destructor's copy is counted, and CUPTI is not called after the driver has gone" {
    scenario copies_last_in_destructor
    same "$(timed)" "[[1000,1],[2000,0]]"
    scenario copies_only_in_destructor
    same "$(timed)" "[[2000,0]]"
}

@test "a forked child leaves CUPTI and its parent's times alone" {
    scenario forks
    same "$(timed)" "[[1000,1],[2000,1]]"
}
