# shellcheck disable=SC2034 # the variables are for the files that load this one
load ../helpers

COPIES=$BUILD/tests/copies

# At these speeds the simulator's device takes 2,000 ns and one more for each byte.
setup() {
    enter_test_folder
    export GPUSIM_{PAGEABLE,PINNED,DEVICE,PEER}_MB_PER_S=1000
}

# quietly [VAR=VALUE...] COMMAND...: under the shim, which must have nothing to say.
quietly() {
    shimmed GPUMEM_SUMMARY=off "$@" 2>stderr.txt || {
        cat stderr.txt >&2
        return 1
    }
    same "$(cat stderr.txt)" ""
}

# No site has a device time that is not the simulator's own for the calls that it says were timed.
times_are_true() {
    same "$(report '[.copies[] | select((.device_ns // 0) != 2000 * .timed_calls + .timed_bytes)]')" "[]"
}

every_copy_is_timed() {
    same "$(report '.cupti')" '{"state":"on","reason":null,"dropped_records":0}'
    same "$(report '.copies != [] and all(.copies[]; .timed_calls == .calls and .timed_bytes == .bytes)')" true
    times_are_true
}

# only_host_times STATE PART_OF_REASON
only_host_times() {
    same "$(report .cupti.state)" "$1"
    contains "$(report .cupti.reason)" "$2"
    same "$(report '.copies != [] and all(.copies[]; .device_ns == null and .timed_calls == 0 and .host_ns > 0)')" true
}

# NVIDIA's own library, where the toolkit has one.
find_real_cupti() {
    local home=${CUDA_HOME:-/usr/local/cuda}
    for REAL_CUPTI in "$home"/{extras/CUPTI/lib64,lib64,lib}/libcupti.so.*; do
        [[ ! -f $REAL_CUPTI ]] || return 0
    done
    skip "the toolkit has no libcupti"
}

# scenario NAME [VAR=VALUE...]
scenario() {
    quietly "${@:2}" "$COPIES/scenarios" "$1"
}

# Each site's bytes, and how many of its calls were timed.
timed() {
    report '[.copies[] | [.bytes, .timed_calls]] | sort'
}
