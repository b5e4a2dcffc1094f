# Each file sets PROGRAM. These take [VAR=VALUE...] SCENARIO and run that scenario of it.
# shellcheck disable=SC2034 # for the files that load this one

load ../helpers

HAZARDS=$BUILD/tests/hazards
# The sanitizer checks put their runtime and their own build of the library here.
SHIM=${HAZARD_PRELOAD:-$SHIM}
TIME_LIMIT=${TIME_LIMIT:-20}
# The newest driver that lacks cuCtxRecordEvent.
OLD_DRIVER=GPUSIM_DRIVER=12.4

without_shim() {
    plain "${@:1:$#-1}" "$PROGRAM" "${!#}"
}

# Leaves report.json. The library must not have had to complain of a call of its own.
with_report() {
    local status=0
    shimmed GPUMEM_SUMMARY=off GPUMEM_CUPTI=off "${@:1:$#-1}" "$PROGRAM" "${!#}" 2>stderr || status=$?
    cat stderr >&2
    same "$* gave status $status" "$* gave status 0" && lacks "$(<stderr)" "own call"
}

with_shim() {
    with_report GPUMEM_REPORT=off "$@"
}

both() {
    without_shim "$@" && with_shim "$@"
}
