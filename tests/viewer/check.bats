# The gate for CI, and its suppressions.
load viewer

@test "--max-leak and --max-peak pass at the limit and fail one byte under it" {
    training_job
    run -0 viewer check --max-leak 1124M --max-peak '1125 MiB' r.json
    run -1 viewer check --max-leak 1178599423 r.json
    contains "$output" "FAIL  1,178,599,424 B leaked; the limit is 1,178,599,423 B"
    contains "$(answer)" train.c:42
    run -1 viewer check --max-peak 1179647999 r.json
    contains "$(answer)" "model.c:10 (load_weights) held 1 GiB"
    same "$(query '[.passed, .tests[0].limit]' check --max-leak 1.5gb r.json)" "[true,1610612736]"
}

@test "with no limit given, any leak fails" {
    build <<<'b = Builder(); b.site(own("f a.c:1"), size=1)'
    run -1 viewer check r.json
}

@test "--no-growth fails on growth, not on what is held" {
    training_job
    run -1 viewer check --no-growth r.json
    contains "$output" "FAIL  1 growing site"
    echo leak:step >known
    run -0 viewer check --no-growth --suppressions known r.json
}

@test "leaked objects and invalid frees fail, but the runtime's own context does not" {
    build <<'PY'
for name in ("context", "stream", "free"):
    job = Builder()
    job.site(own("f a.c:1"), frees=1)
    job.failure(own("g a.c:2"), "invalid-free") if name == "free" else job.object(own("g a.c:2"), name)
    job.write(f"{name}.json")
PY
    run -0 viewer check --max-leak 1G context.json
    jq '.objects[0].api = "cuCtxCreate"' context.json >own-context.json
    run -1 viewer check --max-leak 1G own-context.json
    run -1 viewer check --max-leak 1G stream.json
    contains "$(answer)" "a.c:2 (g) holds 1 stream"
    run -0 viewer check --max-objects 1 stream.json
    run -1 viewer check --max-leak 1G free.json
    contains "$(answer)" "a.c:2 (g) made 1 invalid free"
    run -0 viewer check --max-invalid-frees 1 free.json
}

@test "it never passes on no evidence, unless told to" {
    build <<'PY'
Builder().write("empty.json")
for name, state, pid in (("clean", "exited", 1), ("killed", "running", 2)):
    job = Builder(state=state, pid=pid)
    job.site(own("f a.c:1"), frees=1)
    job.write(f"{name}.json")
PY
    mkdir none
    refused "killed.json: this is a snapshot" check killed.json
    refused "killed.json: this is a snapshot: pid 2" check clean.json killed.json
    refused "empty.json: the run allocated nothing" check empty.json
    refused "none: no gpumem report there" check none
    run -0 viewer check --allow-snapshot killed.json
    run -0 viewer check --allow-empty empty.json
    run -0 viewer check --allow-empty none
}

@test "a damaged report in a folder fails the gate rather than being passed over" {
    build <<<'b = Builder(); b.site(own("f a.c:1"), frees=1)'
    echo 'epoch 1' >log.json
    run -0 viewer check .
    head -c 15 r.json >rank1.json
    run -2 viewer check .
    contains "$output" "rank1.json: the report is cut short"
}

@test "suppressions match functions, files and modules, and are listed as used or unused" {
    training_job
    printf '\xef\xbb\xbf# known\r\n\r\n  leak:load_*s  \r\nLeak : train.c:20 # a workspace\r\nleak:^libfoo\r\n' >known
    run -1 viewer check --suppressions known r.json
    contains "$output" "FAIL  96 MiB leaked"
    contains "$output" $'Suppressions used\n  1 site  1 GiB  leak:load_*s\n  1 site  4 MiB  leak:train.c:20'
    contains "$output" $'Suppressions unused\n  leak:^libfoo  known:5'
    echo 'leak:/such/app$' >module
    run -0 viewer check --suppressions known --suppressions module r.json
}

@test "patterns match as the equivalent regular expressions do" {
    python3 "$SOURCE/tests/viewer/properties.py" patterns
}

@test "a bad suppression is refused with its line" {
    training_job
    printf 'leak:a\nrace:b\n' >other
    echo 'leak:' >blank
    refused "other:2: expected leak:PATTERN, but found 'race:b'" check --suppressions other r.json
    refused "blank:1: the pattern is empty" check --suppressions blank r.json
    refused "absent: No such file" check --suppressions absent r.json
}

@test "generated suppressions silence today's leaks and not tomorrow's" {
    build <<'PY'
b = training_job()
b.site([*CUDA, "main app.c:12"])
b.site([*CUDA, "?"])
b.site(own("run()::{lambda()#1}::operator()() const l.cc:3"))
b.object(own("init app.c:6"), "stream")
b.failure(own("finish app.c:70"), "invalid-free")
b.write("today.json")
b.site(own("fresh new.c:1"), size=KIB)
PY
    viewer check --generate-suppressions today.json >known
    grep -Fqx 'leak:^load_weights$' known
    run -0 viewer check --suppressions known today.json
    lacks "$output" unused
    run -1 viewer check --suppressions known r.json
    contains "$output" "FAIL  1 KiB leaked"
}
