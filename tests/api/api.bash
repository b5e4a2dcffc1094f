# For programs that link the library. Load helpers first.

PROGRAMS=$BUILD/tests/api

# linked [VAR=VALUE...] COMMAND...: on the simulator, with no preload, reporting to report.json.
linked() {
    plain LD_LIBRARY_PATH="$BUILD:$SIM:$PROGRAMS" GPUMEM_REPORT=report.json "$@"
}

# both [VAR=VALUE...] COMMAND...: it must pass with the preload and without. Sets $output and
# $stderr, and leaves the report, from the run without.
both() {
    linked LD_PRELOAD="$SHIM" "$@" >/dev/null
    run --separate-stderr linked "$@"
    # shellcheck disable=SC2154 # run sets them
    same "$status$stderr" "0$stderr"
}

# driverless COMMAND...: with no driver to be found.
driverless() {
    if /sbin/ldconfig -p | grep -q 'libcuda\.so\.1'; then
        skip "this machine has a CUDA driver"
    fi
    both LD_LIBRARY_PATH="$BUILD" "$@"
}
