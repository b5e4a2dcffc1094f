#!/usr/bin/env bats
# The GPUMEM_* variables, and where the report goes.

load ../helpers

APP=$BUILD/tests/main-job/calls-with-shared

@test "GPUMEM_HELP prints the values in force, on stderr" {
    run -0 --separate-stderr env LD_PRELOAD="$SHIM" GPUMEM_HELP=1 GPUMEM_HEADROOM=' 10% ' true
    same "$output" ""
    contains "$stderr" "GPUMEM_HEADROOM=10% "
    contains "$stderr" "GPUMEM_STACK_DEPTH=32 "
}

@test "gpumem(7) has every setting with its default, and no other" {
    helped=$(env LD_PRELOAD="$SHIM" GPUMEM_HELP=1 true 2>&1 | grep -o 'GPUMEM_[^ ]*' | grep -v HELP=)
    documented=$(sed -n 's/^\.It Ev \(GPUMEM_[A-Z_]*\)\( Pq Li \)\?/\1=/p' "$SOURCE/man/gpumem.7")
    same "$(sort <<<"$documented")" "$(printf '%s\nGPUMEM_HELP=off\n' "$helped" | sort)"
}

# refused SETTING TEXT: one line, with that text, and the program runs on with the default.
refused() {
    run -0 --separate-stderr shimmed GPUMEM_SUMMARY=off "$1" "$APP"
    same "${#stderr_lines[@]}" 1
    contains "$stderr" "${1%%=*}"
    contains "$stderr" "$2"
    same "$(report '[.pool.hits, (.warnings | length)]')" "[36,1]"
}

@test "a bad value gets one line that says what would do" {
    refused GPUMEM_POOL=of "did you mean off?"
    refused GPUMEM_FREE=deferred "did you mean defer?"
    refused GPUMEM_CACHE_LIMIT=scratchpd=1G "did you mean scratchpad?"
    refused GPUMEM_HEADROOM=25 "did you mean 25%"
    refused GPUMEM_SNAPSHOT=often "such as 500ms"
    refused GPUMEM_DEVICE_LIMIT=-2G "such as 512M"
    refused GPUMEM_STACK_DEPTH=9999 "from 0 to 256"
    refused GPUMEM_TRACE=%z "%z is not one of"
    refused "GPUMEM_RULES=load_*" "CLASS:PATTERN"
    refused GPUMEM_FILL=$'\e[31m\n' '\x1b[31m'
}

@test "an unknown variable gets one line with the nearest name" {
    refused GPUMEM_CACHELIMIT=1G "did you mean GPUMEM_CACHE_LIMIT?"
    refused gpumem_pool=off "did you mean GPUMEM_POOL?"
}

@test "with the pool off every call reaches the driver and is still recorded" {
    run -0 shimmed GPUMEM_POOL=off GPUSIM_STATS=stats.json "$APP"
    same "$(report '[.totals.allocations, .totals.frees, .pool.hits, .pool.driver_frees]')" "[40,40,0,40]"
    same "$(report '[.device.allocated_bytes + .pinned.allocated_bytes]' stats.json)" \
        "$(report '[.totals.allocated_bytes]')"
}

@test "the summary and the report can each be turned off" {
    run -0 shimmed GPUMEM_SUMMARY=off GPUMEM_REPORT=off "$APP"
    same "$output$(ls -A)" ""
}

@test "the report's default name has the host, the pid and the time" {
    run -0 plain LD_PRELOAD="$SHIM" "$APP"
    name=$(ls -A)
    [[ $name =~ ^gpumem\.$(uname -n)\.$(report .process.pid "$name")\.[0-9]{8}-[0-9]{6}\.json$ ]]
    contains "$output" "$PWD/$name"
}

@test "the report's path takes a rank and a variable, or is a folder" {
    run -0 shimmed GPUMEM_REPORT='%q{JOB}-%r.json' JOB=j SLURM_PROCID=1 RANK=5 "$APP"
    same "$(report .process.rank j-5.json)" 5
    mkdir reports
    run -0 shimmed GPUMEM_REPORT=reports "$APP"
    same "$(report .state reports/gpumem.*.json)" exited
}

@test "a pipe or a link named as the report is written through, not replaced" {
    run -0 --separate-stderr shimmed GPUMEM_REPORT=/dev/stdout "$APP"
    same "$(jq .totals.frees <<<"$output")" 40
    touch target.json
    ln -s target.json report.json
    run -0 shimmed "$APP"
    [[ -L report.json ]]
    same "$(report .totals.frees target.json)" 40
}

@test "any command line stays text in the report" {
    run -0 shimmed "$APP" $'"\\\n\e' $'\xff' é ""
    same "$(report '.process.command[1:]')" '["\"\\\n\u001b","\\xff","é",""]'
}
