#!/usr/bin/env bats
# The library where the program does not link it first, and twice in one process. A runtime finds
# the driver by dlsym, so only active hooks see its reset.
load ../helpers
load api

# one_report [VAR=VALUE...] COMMAND...: a second report would replace the first, so this counts the
# summaries too.
one_report() {
    run --separate-stderr linked "$@"
    same "$status$stderr" "0$stderr"
    same "$(ls ./*.json)" ./report.json
    same "$(grep -c 'report\.json' <<<"$stderr")" 1
}

expect_unpooled() {
    same "$output" "steers=0 driver_allocations=12"
    same "$(report '[.sites[] | select(.api == "gpumem_allocate") | .allocations] | add')" 6
    same "$(report '[.pool.hits, .totals.leaked_blocks]')" "[0,0]"
    contains "$(report .warnings)" "the pool is off"
}

@test "linked through a library: no pool, no stale block after a reset, one report" {
    one_report "$PROGRAMS/layouts-linked" reset_under_plugin
    expect_unpooled
}

@test "loaded with a plugin: no pool, no stale block after a reset, one report" {
    one_report "$PROGRAMS/layouts" reset_under_plugin
    expect_unpooled
}

@test "behind the driver in the search order, it does not pool" {
    one_report LD_PRELOAD="$SIM/libcuda.so.1:$SHIM" "$PROGRAMS/layouts" reset_under_plugin
    expect_unpooled
}

@test "the preload gives a library or a plugin the pool and the steering" {
    for program in layouts layouts-linked; do
        one_report LD_PRELOAD="$SHIM" "$PROGRAMS/$program" reset_under_plugin
        same "$output" "steers=1 driver_allocations=2"
        same "$(report '[.totals.allocations, .pool.hits, .warnings]')" "[12,10,[]]"
    done
}

@test "a second copy beside the preload forwards to it, and each call counts once" {
    cp "$SHIM" copy.so
    for scenario in local_copy global_copy; do
        one_report LD_PRELOAD="$SHIM" "$PROGRAMS/layouts" $scenario
        same "$(report '[.totals.allocations, .totals.frees, .pool.hits]')" "[6,6,2]"
        same "$(report '[.sites[].region] | unique')" '["shared"]'
    done
}

@test "two copies that cannot see each other's symbols share one state and one report" {
    cp "$SHIM" copy.so
    one_report "$PROGRAMS/layouts" local_copy
    same "$(report '[.totals.allocations, .totals.frees, .pool.hits]')" "[4,4,0]"
}

@test "two preloaded copies work as one" {
    cp "$SHIM" copy.so
    for order in "$SHIM:./copy.so" "./copy.so:$SHIM"; do
        one_report LD_PRELOAD="$order" "$PROGRAMS/steering" counts
        same "$(report '[.totals.allocations, .pool.hits]')" "[7,4]"
        one_report LD_PRELOAD="$order" "$PROGRAMS/layouts-shared" reset_under_plugin
        same "$output" "steers=1 driver_allocations=2"
        same "$(report '[.totals.allocations, .pool.hits]')" "[12,10]"
        one_report LD_PRELOAD="$order" "$PROGRAMS/buffers" pooled
        same "$(report '[.totals.allocations, .pool.hits]')" "[21,19]"
    done
}
