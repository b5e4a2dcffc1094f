# Names and lines that a report lacks are filled in from files with the same build id.
load viewer

setup() {
    enter_test_folder
    command -v addr2line || skip "addr2line is not installed"
    mkdir -p debug/deep
    objcopy --only-keep-debug "$APP" debug/deep/any-name
    strip -o app "$APP"
}

own_lines() {
    query '.[0].frames | map(select(.file // "" | endswith("app.c")) | [.function, .line])[:2]' leaks "$@"
}

wanted() {
    echo "[[\"take\",$(line_of 'the allocating line')],[\"handle_request\",$(line_of 'the leaking line')]]"
}

@test "a killed program's snapshot gets its lines and inlined calls from the binary" {
    run -137 shimmed GPUMEM_SNAPSHOT=20ms "$APP" killed
    same "$(report '[.frames[].line] | unique')" "[null]"
    same "$(own_lines report.json)" "$(wanted)"
}

@test "a stripped program gets its names from --debug-dir" {
    shimmed ./app leak
    same "$(own_lines report.json)" "[]"
    same "$(own_lines --debug-dir debug report.json)" "$(wanted)"
    refused "absent: no such folder" leaks --debug-dir absent report.json
}

@test "a binary rebuilt since the run is not believed" {
    shimmed ./app leak
    cp "$BUILD/examples/leaky-sim" app
    run -0 viewer leaks report.json
    contains "$output" "has been rebuilt since the run"
    lacks "$output" leaky.c
}

@test "without addr2line the listing still comes, and says what is missing" {
    shimmed ./app leak
    python=$(python3 -c 'import sys; print(sys.executable)')
    run -0 env PATH=/absent "$python" "$SOURCE/scripts/gpumem-report" --debug-dir debug report.json
    contains "$output" "addr2line is not installed"
    contains "$output" "12.5 MiB in 200 blocks"
}

@test "mangled names are demangled, and a module that is a FIFO is not opened" {
    mkfifo fifo
    build <<<'b = Builder(); b.site(own("_ZN6Solver4growEm @fifo"))'
    contains "$(timeout 20 python3 "$SOURCE/scripts/gpumem-report" leaks r.json)" "(Solver::grow)"
}
