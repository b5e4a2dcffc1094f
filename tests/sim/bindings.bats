#!/usr/bin/env bats
# NVIDIA's own Python package on the simulated driver.

load ../helpers

@test "cuda-bindings allocates and copies on the simulator" {
    python3 -c 'import cuda.bindings' || skip "cuda-bindings is not installed"
    run -0 plain GPUSIM_STATS=stats.json python3 "$SOURCE/tests/sim/clients/bindings.py"
    same "$output" "there and back"
    same "$(report '[.device.frees, .pinned.frees, .copied_bytes]' stats.json)" "[1,1,28]"
}
