# However a report was saved it reads the same, and whatever else is given is refused in one line.
load viewer

@test "gzip, a BOM, CRLF, UTF-16, re-indented JSON and standard input all read the same" {
    training_job
    wanted=$(viewer leaks --json r.json | jq -S .)
    gzip <r.json >gzipped
    jq -S --tab . r.json | sed 's/$/\r/' >crlf
    { printf '\xef\xbb\xbf' && cat r.json; } >bom
    iconv -t UTF-16 r.json >utf16
    sed 's/"line": 42/"line": 4.2e1/' r.json >floats
    for file in gzipped crlf bom utf16 floats; do
        same "$(viewer leaks --json $file | jq -S .)" "$wanted"
    done
    same "$(viewer leaks --json - <gzipped | jq -S .)" "$wanted"
}

@test "keys and words from a later library are ignored" {
    training_job
    jq '.news = {a: [1]} | .sites[1] += {news: null, kind: "holographic"}' r.json >later.json
    contains "$(viewer leaks later.json)" "cudaMalloc, holographic memory"
}

@test "an empty, cut, foreign or newer file gets status 2, its name and the cause" {
    training_job
    : >empty.json
    head -c 700 r.json >cut.json
    gzip <r.json | head -c 200 >cut.gz
    echo '{"traceEvents": []}' >trace.json
    jq '.version = 2 | del(.sites)' r.json >newer.json
    sed 's/"state":/state:/' r.json >broken.json
    sed 's/}$/,}/' r.json >comma.json
    refused "comma.json: malformed JSON at line 1" comma.json
    refused "empty.json: the file is empty" empty.json
    refused "cut.json: the report is cut short" leaks cut.json
    refused "cut.gz: the gzip data is cut short" html cut.gz
    refused "trace.json: not a gpumem report" check trace.json
    refused "/bin/sh: not a gpumem report" /bin/sh
    refused "newer.json: report version 2 is newer" merge r.json newer.json
    refused "broken.json: malformed JSON at line 1, column 43" broken.json
    refused "absent.json: No such file or directory" diff r.json absent.json
    refused "standard input: the file is empty" - </dev/null
}

@test "a malformed report is refused with the place of the fault" {
    training_job
    while IFS='|' read -r edit cause; do
        jq "$edit" r.json >bad.json
        refused "bad.json: malformed report: $cause" leaks bad.json
    done <<'LIST'
.sites[1].leaked_bytes = "12"|sites[1].leaked_bytes should be of type integer
.sites[2].stack[1] = -1|sites[2].stack[1] is negative
del(.copies[0].calls)|copies[0] lacks the key "calls"
del(.failures)|the report lacks the key "failures"
.sites[0].stack = [9999]|an index refers to entry 9999 of "frames"
.timeline.pinned = [1]|the timeline's lists differ in length
LIST
}

@test "a fault far down a long table is found" {
    build <<<'b = Builder(); [b.site(own("f a.c:1")) for _ in range(1200)]'
    jq '.sites[1199].frees = null' r.json >bad.json
    refused "sites[1199].frees should be of type integer" bad.json
}

@test "input over 1 GiB, or absurdly nested, is refused" {
    truncate -s 1025M huge.json
    refused "huge.json: larger than 1 GiB" huge.json
    head -c 100000 /dev/zero | tr '\0' '[' >deep.json
    refused "deep.json: the JSON is nested" deep.json
}

@test "no damage to a report ends in a traceback" {
    python3 "$SOURCE/tests/viewer/properties.py" damage
}

@test "control characters and stray bytes in names stay text on a terminal" {
    build <<'PY'
b = Builder(command=["./app", "\x1b]0;title\x07", "two\nlines", "\ud800"])
b.site(own("f\x1b[2J\u202eRAW caf\u00e9.c:1"))
b.report["warnings"].append("\x9b31m")
PY
    LC_ALL=C sed -i 's/RAW/\xff/' r.json
    run -0 viewer leaks r.json
    contains "$output" './app \x1b]0;title\x07 two\x0alines \ud800'
    contains "$output" 'café.c:1 (f\x1b[2J\u202e\xff)'
    contains "$output" 'warning: \x9b31m'
    PYTHONIOENCODING=ascii run -0 viewer leaks r.json
    contains "$output" 'caf\xe9.c:1'
}

@test "the viewer's reading of the schema agrees with the jsonschema package" {
    python3 -c 'import jsonschema' || skip "the jsonschema package is not installed"
    python3 "$SOURCE/tests/viewer/properties.py" schema
}

@test "validate accepts a good report, and refuses unknown words and sums that do not add up" {
    training_job
    viewer merge r.json -o merged.json
    "$SOURCE/tests/viewer/validate" r.json merged.json
    jq '.sites[0].kind = "holographic" | .totals.frees += 1' r.json >bad.json
    run -1 "$SOURCE/tests/viewer/validate" bad.json
    contains "$output" "sites[0].kind should be one of"
    contains "$output" "frees do not add up to the total"
}
