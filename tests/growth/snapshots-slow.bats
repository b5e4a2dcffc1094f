#!/usr/bin/env bats

load growth

@test "a kill at any of 200 moments leaves a whole report" {
    TIME_LIMIT=600 kill_at_moments 200
}
