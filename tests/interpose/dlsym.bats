#!/usr/bin/env bats
# The dlsym hook beside other preloads and sanitizers, and the calls that get past it.

load interpose

# check_tool PRELOAD SCENARIO [VAR=VALUE]: the tool sees each allocation once.
check_tool() {
    rm -f report.json
    same "$1 $2: $(with_shim LD_PRELOAD="$1" "${@:3}" loading "$2" | xargs)" \
        "$1 $2: tool allocates 2097152 tool allocates 4194304"
}

# check_tool_and_shim PRELOAD SCENARIO...: so does the shim.
check_tool_and_shim() {
    for scenario in "${@:2}"; do
        check_tool "$1" "$scenario"
        same "$(report .totals.allocations)" 2
    done
}

@test "two malloc wrappers find each other by RTLD_NEXT in every preload order" {
    check_malloc_wrappers
}

@test "another dlsym hook sees each look-up once, before or after the shim" {
    for order in "$SHIM:$HERE/tool.so" "$HERE/tool.so:$SHIM"; do
        same "$(with_shim LD_PRELOAD="$order" loading watched_look_up)" "tool looks up"
    done
}

@test "a tool that answers look-ups and the shim each see an allocation once, in either order" {
    for order in "$SHIM:$HERE/tool.so" "$HERE/tool.so:$SHIM"; do
        check_tool_and_shim "$order" allocate_by_{handle,global_name,driver_look_up}
    done
}

@test "so do the shim and a tool that answers with its exported functions" {
    for order in "$SHIM:$HERE/tool_exporting.so" "$HERE/tool_exporting.so:$SHIM"; do
        check_tool_and_shim "$order" allocate_by_{handle,global_name,driver_look_up}
    done
}

@test "a tool that asks for its next function is not sent in a circle" {
    check_tool_and_shim "$SHIM:$HERE/tool_bare.so" allocate_by_{handle,global_name}
    check_tool_and_shim "$HERE/tool_bare.so:$SHIM" allocate_by_global_name
    with_shim LD_PRELOAD="$SHIM:$HERE/tool_bare.so" loading next_is_drivers
}

@test "a tool behind the shim that answers only cuGetProcAddress keeps its answer" {
    check_tool "$SHIM:$HERE/tool.so" allocate_by_driver_look_up TOOL_IGNORES_DLSYM=1 2>stderr.txt
    contains "$(<stderr.txt)" "another preloaded library has replaced cuMemAlloc"
}

@test "the library uses no private symbol of glibc" {
    lacks "$(readelf -VW "$SHIM")" GLIBC_PRIVATE
}

@test "without CUDA a probe for it fails, with its message and errno unchanged" {
    both loading probes_without_cuda
}

@test "a good look-up leaves no dlerror, and one for a function that the driver lacks fails" {
    both GPUSIM_DRIVER=12.0 loading look_ups_with_cuda
}

@test "a weak reference finds a wrapper even without a driver, and the call returns error 3" {
    same "$(without_shim loading weak_reference)" -1
    same "$(with_shim loading weak_reference)" 3
}

@test "a look-up before any constructor uses no malloc, string or environment function" {
    both loading early
}

@test "a program built with AddressSanitizer runs with that first, or with its order check off" {
    asan=$(cc -print-file-name=libasan.so)
    [[ -f $asan ]] || skip "there is no libasan"
    cc -fsanitize=address -D_GNU_SOURCE -I"$SOURCE/tests" -I"${CUDA_HOME:-/usr/local/cuda}/include" \
        -o loading "$SOURCE/tests/interpose/loading.c" -pthread -ldl
    HERE=$PWD
    run -1 with_shim loading allocate_by_handle
    contains "$output" "ASan runtime does not come first"
    for setting in LD_PRELOAD="$asan:$SHIM" ASAN_OPTIONS=verify_asan_link_order=0; do
        rm -f report.json
        with_shim "$setting" loading allocate_by_driver_look_up
        same "$(report .totals.allocations)" 2
    done
}

@test "a deep-bound plugin and the program can free each other's blocks" {
    both loading deep_bound
    same "$(report '.totals | [.allocations, .leaked_blocks]')" "[4,2]"
}

@test "a deep-bound plugin's reset is unseen, and safe only with the pool off" {
    same "$(with_shim loading hidden_reset)" stale
    same "$(with_shim GPUMEM_POOL=off loading hidden_reset)" sound
}

@test "a plugin in another namespace works, unrecorded" {
    both loading other_namespace
    same "$(ls -A)" ""
}

@test "a constructor can wait for the thread that makes the very first allocation and copy" {
    both loading constructor_waits
    same "$(report '.frames[.sites[0].stack[0]].function')" make_first_calls
    # CUPTI starts once the constructor is done.
    same "$(report '[.copies | (map(.calls) | add), any(.device_ns > 0)]')" "[21,true]"
}

@test "closing the library leaves it mapped for its exit handler" {
    without_shim SHIM="$SHIM" loading shim_closed
}
