#!/usr/bin/env bats
# The settings that trade memory for speed, on a training loop.

load ../helpers

APP=$BUILD/tests/main-job/training
MIB=$((1 << 20))

misses() {
    report "[.sites[].pool.misses[\"$1\"] // 0] | add"
}

by_rule() {
    report '[.sites[] | select(.class_source == "rule") | [.class, .allocations]] | sort'
}

@test "a cache limit holds, and its misses are put down to it" {
    run -0 shimmed GPUMEM_CACHE_LIMIT=8M "$APP"
    (($(report '[.timeline.devices[0].cached[]] | max') <= 8 * MIB))
    (($(misses cache-limit) > 3000))
    contains "$(viewer pool report.json)" GPUMEM_CACHE_LIMIT
}

@test "a cache limit can be a share of the device" {
    run -0 shimmed GPUSIM_MEMORY=1G GPUMEM_CACHE_LIMIT=1% "$APP"
    cached=$(report '.devices[0].cached_bytes')
    ((cached > 0 && cached <= 1024 * MIB / 100))
}

@test "one class's limit leaves the other classes cached" {
    run -0 shimmed GPUMEM_CACHE_LIMIT=cross-device=0 "$APP"
    same "$(report '[.sites[] | select(.kind == "pinned") | .pool.hits]')" "[0]"
    (($(report .pool.hits) > 9500))
}

@test "with no headroom, reserved memory never passes the program's own peak" {
    run -0 plain GPUSIM_STATS=plain.json "$APP"
    run -0 shimmed GPUMEM_HEADROOM=0 GPUSIM_STATS=shimmed.json "$APP"
    peak='.devices[0].peak_used_bytes'
    same "$(report "$peak" shimmed.json)" "$(report "$peak" plain.json)"
    same "$(report .pool.peak_slack_bytes)" 0
    (($(report .pool.hits) > 4000))
}

@test "rules set classes by function, file or module, and the first to match wins" {
    run -0 shimmed GPUMEM_RULES='flux:load_*,fixed:convolve' "$APP"
    same "$(by_rule)" '[["fixed",4800],["flux",24]]'
    same "$(report '.sites[] | select(.class == "fixed") | .pool.peak_slack_bytes' | sort -u)" 0
    for glob in 'training.cpp' 'main-job/training'; do
        run -0 shimmed GPUMEM_RULES="flux:log_loss,scratchpad:$glob" "$APP"
        same "$(report '[.classes.flux.allocations, .classes.scratchpad.allocations]')" "[200,9825]"
    done
}

@test "a rule file may have comments, blanks, CRLF and a BOM, and a bad line is named" {
    printf '\xef\xbb\xbf# mine\r\n\r\n  Flux : load_*  # weights\r\nfixd:x\r\nfixed:convolve' >rules
    run -0 --separate-stderr shimmed GPUMEM_SUMMARY=off GPUMEM_RULES=@rules "$APP"
    same "$(by_rule)" '[["fixed",4800],["flux",24]]'
    same "$stderr" 'gpumem: GPUMEM_RULES: ignoring a rule at rules:4: "fixd" is not a class; did you mean fixed?'
}

@test "a missing rule file gets one line" {
    run -0 shimmed GPUMEM_SUMMARY=off GPUMEM_RULES=@nowhere "$APP"
    same "$output" "gpumem: GPUMEM_RULES: ignoring nowhere: No such file or directory"
}

@test "replaying a recorded trace gives the run's own figures" {
    run -0 shimmed GPUMEM_TRACE=run.trace GPUSIM_STATS=stats.json "$APP"
    same "$(grep -c '^a' run.trace) $(grep -c '^f' run.trace)" "9825 9625"
    "$BUILD/gpumem-replay" --json run.trace >replay.json
    same "$(report .peak_reserved_bytes replay.json)" "$(report .pool.peak_reserved_bytes)"
    same "$(report .driver_allocations replay.json)" "$(report .device.allocations stats.json)"
}

@test "a trace that cannot be written gets one line" {
    run -0 shimmed GPUMEM_SUMMARY=off GPUMEM_TRACE=nowhere/run.trace "$APP"
    same "${#lines[@]}" 1
    contains "$output" "cannot write the trace $PWD/nowhere/run.trace: No such file"
}
