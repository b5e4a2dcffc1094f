# diff, between runs and between snapshots.
load viewer

changes() {
    query '.changes | map([.where, .delta.leaked_bytes])' diff "$@"
}

@test "two snapshots of a server differ in the leaking site alone" {
    build <<'PY'
for name, requests, in_flight in (("early", 100, 1), ("late", 900, 3)):
    job = Builder(state="running", seconds=requests)
    job.site(own("load s.c:1"), size=GIB)
    job.site(own("reply s.c:2"), allocations=requests, frees=requests - in_flight, peak_bytes=4 * MIB)
    job.site(own("parse s.c:3"), allocations=requests, frees=requests * 9 // 10, size=KIB)
    job.write(f"{name}.json")
PY
    same "$(changes early.json late.json)" '[["s.c:3 (parse)",81920]]'
    same "$(changes --all early.json late.json)" '[["s.c:2 (reply)",2097152],["s.c:3 (parse)",81920]]'
    run -0 viewer diff early.json late.json
    lacks "$output" s.c:2
    contains "$(answer)" "s.c:3 (parse) gained the most: +80 KiB"
    contains "$(answer)" "early return"
}

@test "sites match across a rebuild that moved every line and address" {
    build <<'PY'
for name, moved in (("old", 0), ("new", 2)):
    job = Builder(pid=moved, build=name, shift=moved * 64)
    # The first of these moves to the line that the second had.
    job.site(own(f"load m.c:{10 + moved}"), size=100)
    job.site(own(f"load m.c:{12 + moved}"), size=200 + moved)
    job.site(own(f"helper m.c:{30 + moved}", f"{name}_caller m.c:40"), size=300)
    job.site(own(f"{name}_only m.c:50"), size=400)
    job.write(f"{name}.json")
PY
    same "$(changes old.json new.json)" \
        '[["m.c:50 (new_only)",400],["m.c:14 (load)",2],["m.c:50 (old_only)",-400]]'
}

@test "a site added among others in one function is the only change" {
    build <<'PY'
for name, sizes in (("old", (100, 200)), ("new", (50, 100, 200))):
    job = Builder(pid=len(sizes), build=name)
    for line, size in enumerate(sizes, 1):
        job.site(own(f"load m.c:{line}"), size=size)
    job.write(f"{name}.json")
PY
    same "$(changes old.json new.json)" '[["m.c:1 (load)",50]]'
}

@test "within one build, two lines of a function stay two sites" {
    build <<'PY'
for line in (1, 2):
    job = Builder(pid=line)
    job.site(own(f"load m.c:{line}"), size=100)
    job.write(f"{line}.json")
PY
    same "$(changes 1.json 2.json)" '[["m.c:2 (load)",100],["m.c:1 (load)",-100]]'
    contains "$(viewer diff 1.json 1.json)" "No site holds more or less than before"
}
