#!/usr/bin/env bats
# gpumem-replay.

load ../helpers

replay() {
    "$BUILD/gpumem-replay" "$@"
}

# Two sizes in turn, which only a pool with room for both can serve.
write_trace() {
    for round in {1..20}; do
        printf 'a %d 8000000 1\nf %d\na %d 4000000 2\nf %d\n' "$round" "$round" "$round" "$round"
    done >two.trace
}

@test "a flag or a variable changes the outcome, and no file is left" {
    write_trace
    same "$(replay --json two.trace | jq -c '[.driver_allocations, .misses.headroom]')" "[40,38]"
    same "$(replay --json --headroom 50% two.trace | jq .driver_allocations)" 2
    same "$(GPUMEM_HEADROOM=50% replay --json two.trace | jq .driver_allocations)" 2
    same "$(replay --json --headroom 1G --cache-limit 5M --rules fixed:site_1 two.trace |
        jq -c '[.misses["cache-limit"], .classes.fixed]')" "[19,20]"
    same "$(ls -A)" two.trace
}

@test "the figures are labelled as modelled" {
    write_trace
    run -0 replay --headroom 50% two.trace
    contains "$output" "the pool served 95.0%"
    contains "$output" "12.0 MiB  (1.50 x)"
    contains "$output" modelled
}

@test "what does not fit is counted, with status 1" {
    write_trace
    run -1 replay --json --device-size 6M two.trace
    same "$(jq .out_of_memory <<<"$output")" 20
}

@test "gzip, standard input, CRLF, a BOM, tabs and comments read the same" {
    write_trace
    wanted=$(replay two.trace)
    same "$(gzip <two.trace | replay -)" "$wanted"
    { printf '\xef\xbb\xbf# note\n\n' && sed 's/ /\t /g; s/$/ # x\r/' two.trace; } >typed.trace
    same "$(replay typed.trace)" "$wanted"
}

# refused TEXT MESSAGE
refused() {
    printf '%b' "$1" >bad.trace
    run -2 replay bad.trace
    contains "$output" "gpumem-replay: bad.trace$2"
}

@test "a malformed line gets its number and cause" {
    refused 'a 1 10 0\n\nx 2\n' ', line 3: expected "a" or "f", not "x"'
    refused 'a 1 10\n' ', line 1: SITE is missing'
    refused 'a 1 -10 0\n' ', line 1: BYTES must be a whole number below 2^64, not "-10"'
    refused 'a 1 99999999999999999999 0' ', line 1: BYTES must be a whole number'
    refused 'a 1 10 0\nf 1 \e' ', line 2: unexpected "\x1b" at the end'
    refused 'a 1 10 0\na 1 10 0\n' ', line 2: block 1 is allocated already'
    refused 'f 7\n' ', line 1: block 7 is not allocated'
    refused 'a\0 \0' ', line 1: this is not UTF-8 text'
    refused '# nothing\n' ': it holds no allocations'
}

@test "a missing or cut file, or a bad setting, gives status 2" {
    run -2 replay nowhere
    same "$output" "gpumem-replay: nowhere: No such file or directory"
    write_trace
    gzip <two.trace | head -c -6 >cut.gz
    run -2 replay cut.gz
    contains "$output" "cut or damaged"
    run -2 replay --headroom lots two.trace
    contains "$output" "such as 25%"
}

@test "recordings of real programs stay within the headroom" {
    traces=("$REFERENCE"/traces/*.trace.gz)
    [[ -f ${traces[0]} ]] || skip "there are no reference traces"
    for trace in "${traces[@]}"; do
        replay --json "$trace" | jq -e '.peak_reserved_bytes <= 1.25 * .unpooled_peak_bytes and
            .hits > .driver_allocations'
    done
}
