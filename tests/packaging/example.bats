#!/usr/bin/env bats
load ../helpers

@test "the demo's program leaks at one site, and uses four classes of memory" {
    run -0 --separate-stderr shimmed "$BUILD/examples/leaky-sim"
    same "$output" "served 350 requests and rejected 50"
    same "$(report '[.sites[] | select(.leaked_blocks > 0) | .leaked_bytes]')" "[$((50 << 21))]"
    same "$(report '[.sites[].class] - ["default"] | unique')" \
        '["cross-device","fixed","flux","scratchpad"]'
}
