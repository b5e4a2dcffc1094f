#!/usr/bin/env bats
# The faults of differential.bats, over enough programs to reach every hook.

load ../helpers

@test "failing each driver call of many programs changes no more than without the shim" {
    python3 "$SOURCE/tests/differential/faults.py" driver --build="$BUILD" --first=3 --programs=20
}

@test "failing each host allocation of many programs changes nothing" {
    python3 "$SOURCE/tests/differential/faults.py" heap --build="$BUILD" --first=2 --programs=12
}
