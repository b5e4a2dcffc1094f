#!/usr/bin/env bats
# Random programs do the same with and without the shim, whatever fails (docs/testing.md).

load ../helpers

tester() {
    python3 "$SOURCE/tests/differential/$1.py" --build="$BUILD" "${@:2}"
}

# at_least COUNT WHAT: the summary shows that the programs got so far.
at_least() {
    [[ $output =~ ([0-9]+)\ $2 ]] && ((BASH_REMATCH[1] >= $1))
}

@test "2,000 short programs get the same codes and data, and the report has their totals" {
    run -0 tester differential --programs=2000 --steps=40 --jobs=2
    at_least 5000 "pool hits"
    at_least 100 trims
}

@test "so do long programs, whose sites earn slack and whose devices fill" {
    run -0 tester differential --first=3000 --programs=60 --steps=600 --jobs=2
    at_least 100 "out of memory"
}

@test "so do programs that keep to what a real driver defines" {
    LD_LIBRARY_PATH=$SIM GPUSIM_MEMORY=8G run -0 tester differential --gpu --programs=30
}

@test "failing each driver call in turn changes no more than it would without the shim" {
    run -0 tester faults driver --programs=2 --steps=12
    at_least 100 "the shim's"
}

@test "failing each of the shim's host allocations in turn changes nothing" {
    run -0 tester faults heap --programs=1 --steps=5
    at_least 50 alone
}

@test "a failing seed comes with a command that fails again" {
    # Without the shim nothing writes a report.
    run -1 tester differential --shim="$SIM/libcuda.so.1" --programs=9 --failures=1
    contains "$output" "seed 1 failed: no readable report"
    run -1 bash -c "$(sed -n 's/^replay: //p' <<<"$output")"
    contains "$output" "seed 1 failed: no readable report"
}
