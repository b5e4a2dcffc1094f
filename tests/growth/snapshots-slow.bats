#!/usr/bin/env bats

load growth

@test "a kill at any of 200 moments leaves a whole report" {
    TIME_LIMIT=600 kill_at_moments 200
}

@test "memory is flat over thousands of threads, failures and snapshots" {
    PROGRAM=$GROWTH/snapshots TIME_LIMIT=300 finish GPUMEM_SNAPSHOT=1ms thread_per_request
    same "$(report '[.failures[] | [.error, .count]]')" '[["out-of-memory",6000],["invalid-free",6000]]'
    holds ".timeline.resident | .[-1] - .[length / 2 | floor] < $MiB / 4"
}
