# shellcheck shell=bash
# How the bundle's `run` starts a check, limits its time and records the result. It uses only Bash,
# coreutils and grep. The caller sets BUNDLE, SCRATCH, DEADLINE and DRIVER_PATH.

SKIP=77
passed=0 failed=0 skipped=0 attempts=0

# result PASS|FAIL|SKIP NAME [DETAIL]
result() {
    case $1 in
    PASS) passed=$((passed + 1)) ;;
    FAIL) failed=$((failed + 1)) ;;
    SKIP) skipped=$((skipped + 1)) ;;
    esac
    echo "$1  $2${3:+: $3}"
}

indent() {
    local line
    while IFS= read -r line || [[ -n $line ]]; do
        echo "      $line"
    done
}

# attempt SECONDS MODE [VAR=VALUE...] COMMAND...
# MODE is plain (no shim), wait or defer. Sets STATUS, MILLISECONDS and RUN, a folder that holds
# out, err and any reports.
attempt() {
    local limit=$1 mode=$2 left=$((DEADLINE - SECONDS)) began
    shift 2
    attempts=$((attempts + 1))
    RUN=$SCRATCH/$attempts
    mkdir "$RUN"
    : >"$RUN/out"
    # The bare name, because LD_PRELOAD cannot hold a path with a space in it.
    local settings=("LD_LIBRARY_PATH=$DRIVER_PATH${DRIVER_PATH:+:}$BUNDLE/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
    [[ $mode == plain ]] || settings+=(LD_PRELOAD=libgpumem.so.0 "GPUMEM_FREE=$mode"
        GPUMEM_REPORT=report.%p.json GPUMEM_SUMMARY=off)

    STATUS=124
    began=$(date +%s%N)
    if ((left > 0)); then
        # In the background so that Ctrl-C is heard: timeout takes a process group of its own.
        (cd "$RUN" && exec timeout -k 3 $((limit < left ? limit : left)) env "${settings[@]}" "$@") \
            </dev/null >"$RUN/out" 2>"$RUN/err" &
        running=$!
        wait "$running" 2>/dev/null
        STATUS=$?
        running=
    fi
    # shellcheck disable=SC2034 # for the caller
    MILLISECONDS=$((($(date +%s%N) - began) / 1000000))
    if ((STATUS == 124 && left < limit)); then
        echo "the run's time is used up" >>"$RUN/err"
        STATUS=$SKIP
    elif ((STATUS == 124)); then
        echo "stopped after $limit s" >>"$RUN/err"
    fi
}

stop_attempt() {
    [[ -z ${running-} ]] || kill "$running"
}

# fail NAME DETAIL: with the end of the last attempt's output.
fail() {
    result FAIL "$1" "$2"
    { tail -n 60 "$RUN/out" && tail -n 60 "$RUN/err"; } | indent
}

# succeeded NAME: records the last attempt as a skip or a failure if it was one.
succeeded() {
    case $STATUS in
    0) return 0 ;;
    "$SKIP") result SKIP "$1" "$(tail -n 1 "$RUN/err")" ;;
    *) fail "$1" "exit status $STATUS" ;;
    esac
    return 1
}

# reported KEY: its greatest value in the last attempt's reports, which is that of a total.
reported() {
    { echo 0 && grep -ohs "\"$1\": *[0-9]*" "$RUN"/report.*.json | grep -o '[0-9]*$'; } |
        sort -n | tail -n 1
}

# check NAME SECONDS MODES EVIDENCE [VAR=VALUE...] COMMAND...
# The command must succeed in each mode. Under the shim, the report's count named by EVIDENCE must
# be above zero too: a shim that was bypassed would pass anything.
check() {
    local name=$1 limit=$2 modes=$3 evidence=$4 mode
    shift 4
    for mode in $modes; do
        attempt "$limit" "$mode" "$@"
        if ! succeeded "$name ($mode)"; then
            ((STATUS != SKIP)) || return 0
        elif [[ $mode == plain ]]; then
            result PASS "$name ($mode)"
        elif (($(reported "$evidence") == 0)); then
            fail "$name ($mode)" "the shim reported no $evidence"
        else
            result PASS "$name ($mode)" "$(reported allocations) allocations, $(reported hits) hits"
        fi
    done
}

headings=() columns=()

# column HEADING MODE [VAR=VALUE...] COMMAND...: the command prints lines of label, tab, figure.
column() {
    local heading=$1
    shift
    attempt 40 "$@"
    succeeded "timing: $heading" || return 0
    headings+=("$heading")
    columns+=("$RUN/out")
}

# table TITLE: prints the columns gathered since the last table.
table() {
    local file label figure width=0
    local -A rows=()
    ((${#columns[@]})) || return 0
    result PASS "$1"
    for file in "${columns[@]}"; do
        while IFS=$'\t' read -r label figure; do
            rows[$label]+=$(printf ' %15s' "$figure")
            ((${#label} <= width)) || width=${#label}
        done <"$file"
    done
    {
        printf '%*s%s\n' "$width" '' "$(printf ' %15s' "${headings[@]}")"
        while IFS=$'\t' read -r label figure; do
            printf '%-*s%s\n' "$width" "$label" "${rows[$label]}"
        done <"${columns[0]}"
    } | indent
    headings=() columns=()
}
