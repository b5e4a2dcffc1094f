#!/usr/bin/env bats
# Native call stacks in the report of a program under the shim.

load ../helpers
load stacks

host() {
    shimmed GPUMEM_SUMMARY=off "$PROGRAMS/host" "$@"
}

# The plugin's frames come after the host's `leak`.
expect_plugin_lines() {
    same "$(places "$1" 1 4)" "$(place inlined plugin.c 'calls host') $(
        place "${2:-plugin_inner}" plugin.c 'calls inlined'
    ) $(place plugin_run plugin.c 'calls inner')"
}

@test "frames have their function, full path and line, with inlined calls, and none is the shim's" {
    plugin a.so
    host open ./a.so leak 1
    expect_plugin_lines 1
    same "$(frames 1 | jq -c '.[0:4] | map(.inlined == true)')" "[false,true,false,false]"
    same "$(functions 1 0 5)" "leak inlined plugin_inner plugin_run main"
    same "$(report '[.sites[0].stack_cut, .warnings]')" "[false,[]]"
    lacks "$(frames 1)" libgpumem
}

@test "a frame's offset and its module's build id are what binutils says" {
    plugin a.so
    host open ./a.so leak 1
    local offset
    offset=$(frames 1 | jq '.[3].offset')
    same "$(addr2line -fe a.so "$(printf %x "$offset")" | head -1)" plugin_run
    contains "$(readelf -n a.so)" \
        "Build ID: $(report ".modules[] | select(.path == \"$(realpath a.so)\").build_id")"
}

@test "lines are found whatever the compiler's options" {
    local options
    for options in -O0 -gdwarf-4 -gz -flto -fno-omit-frame-pointer -Wl,--build-id=none; do
        plugin a.so "$options"
        host open ./a.so leak 1
        expect_plugin_lines 1
    done
}

@test "split debug information is followed" {
    cc -c -fPIC -O2 -g -gsplit-dwarf "$HERE/plugin.c"
    cc -shared -o a.so plugin.o
    host open ./a.so leak 1
    expect_plugin_lines 1
}

@test "a source file named by a relative path gets its full one" {
    (cd "$HERE/../sim" && cc -shared -fPIC -O2 -g -o "$OLDPWD/a.so" ../stacks/plugin.c)
    host open ./a.so leak 1
    expect_plugin_lines 1
}

@test "lines are found in code from Clang, which writes no address index" {
    command -v clang >/dev/null || skip "no clang"
    PLUGIN_CC=clang plugin a.so
    host open ./a.so leak 1
    expect_plugin_lines 1
}

@test "C++ names are demangled, in a program without libstdc++ too" {
    plugin a.so -x c++ -fno-exceptions -DINNER='_hidden'
    host open ./a.so leak 1
    same "$(functions 1 2 4)" "_hidden(void (*)(unsigned long), unsigned long) plugin_run"
}

@test "stripped code shows its module and offset, never a neighbour's name" {
    plugin a.so -O0 -s
    host open ./a.so leak 1
    same "$(functions 1 1 3)" "? plugin_run"
    same "$(frames 1 | jq -c '.[1] | [.module, .offset > 0, .file, .line]')" \
        "[\"$(realpath a.so)\",true,null,null]"
}

@test "a separate debug file is used, unless it is from another build" {
    local id
    mkdir .debug
    for id in sha1 none; do
        plugin a.so -Wl,--build-id=$id
        objcopy --only-keep-debug a.so .debug/a.debug
        objcopy --strip-all --add-gnu-debuglink=.debug/a.debug a.so
        host open ./a.so leak 1
        expect_plugin_lines 1

        plugin .debug/a.debug -Wl,--build-id=$id -DINNER=other_inner
        host open ./a.so leak 1
        same "$(functions 1 1 3)" "? plugin_run"
    done
}

@test "the system's debug files are found by build id" {
    plugin a.so
    host open ./a.so leak 1
    local id
    id=$(report '.modules[] | select(.path | test("/libc[.-]")).build_id')
    [[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip "libc has no debug file"
    same "$(frames 1 | jq 'map(select(.module | test("/libc[.-]")))[0].line > 0')" true
}

@test "debug information past the size budget is left unread, with a warning" {
    plugin a.so
    # A compressed section, whose header gives its full size as 288 MiB.
    printf 'ZLIB\0\0\0\0\x12\0\0\0' >filler
    objcopy --add-section .zdebug_filler=filler a.so
    host open ./a.so leak 1
    same "$(places 1 1 2)" "plugin_inner@null:null"
    contains "$(report .warnings)" "a.so: its debug information would pass the budget of 256"
}

@test "GPUMEM_STACK_DEPTH counts the frames kept, and 0 loads no unwinder" {
    plugin a.so
    shimmed GPUMEM_STACK_DEPTH=2 "$PROGRAMS/host" open ./a.so leak 1
    same "$(functions 1 0 9) $(report '.sites[0].stack_cut')" "leak inlined plugin_inner true"
    # shellcheck disable=SC2016 # the host's shell expands it
    shimmed GPUMEM_STACK_DEPTH=0 "$PROGRAMS/host" open ./a.so leak 1 sh 'cp /proc/$PPID/maps .'
    same "$(frames 1)" "[]"
    contains "$(<maps)" libgpumem
    lacks "$(<maps)" libunwind
}

@test "a plugin loaded in a closed one's place is named and unwound as itself" {
    plugin a.so -DINNER=inner_a -DPADDING=3000
    plugin b.so -DINNER=inner_b -DPADDING=1000
    host open ./a.so leak 1 close open ./b.so same-place leak 2 close open ./a.so leak 4 close
    expect_plugin_lines 2 inner_b
    same "$(functions 2 4 5)" main
    # Both of a.so's allocations came from one site.
    expect_plugin_lines 5 inner_a
}

@test "threads that load, allocate and unload at once are each named correctly" {
    plugin a.so -DINNER=inner_a -DPADDING=3000
    plugin b.so -DINNER=inner_b -DPADDING=1000
    host stress ./a.so ./b.so
    same "$(report '.sites | length')" 2
    same "$(functions 300 2 5)" "inner_a plugin_run load_and_leak"
    same "$(functions 300000 2 5)" "inner_b plugin_run load_and_leak"
}

@test "a plugin opened by a relative path is found after a chdir" {
    plugin a.so
    mkdir elsewhere
    shimmed GPUMEM_REPORT="$PWD/report.json" "$PROGRAMS/host" open ./a.so cd elsewhere leak 1
    expect_plugin_lines 1
}

@test "a file that was replaced, emptied or deleted gives no names, and a warning" {
    local id change
    for id in sha1 none; do
        for change in 'mv b.so a.so' ': >a.so' 'rm a.so' 'rm a.so; mkfifo a.so'; do
            rm -f a.so
            plugin a.so -Wl,--build-id=$id
            plugin b.so -Wl,--build-id=$id -DINNER=other_inner
            host open ./a.so leak 1 close sh "$change"
            same "$(functions 1 0 4)" "leak ? ? main"
            contains "$(report .warnings)" "no names for $(realpath a.so)"
        done
    done
}

@test "a program that is deleted while it runs keeps its names" {
    plugin a.so
    cp "$PROGRAMS/host" host
    shimmed ./host open ./a.so sh 'rm host' leak 1
    same "$(frames 1 | jq -r '.[0] | "\(.function) \(.module)"')" "leak $(realpath host)"
}

@test "without libunwind there is one warning and the same stack" {
    plugin a.so
    host open ./a.so leak 1
    local wanted
    wanted=$(frames 1)
    hide libunwind.so.8
    run shimmed LD_LIBRARY_PATH="hidden:$SIM" "$PROGRAMS/host" open ./a.so leak 1
    same "$status $(grep -c 'cannot load libunwind' <<<"$output")" "0 1"
    same "$(frames 1)" "$wanted"
}

@test "without libdw there is one warning, and names but no lines" {
    plugin a.so
    hide libdw.so.1
    run shimmed LD_LIBRARY_PATH="hidden:$SIM" "$PROGRAMS/host" open ./a.so leak 1
    same "$status $(grep -c 'cannot load libdw' <<<"$output")" "0 1"
    same "$(places 1 1 3)" "plugin_inner@null:null plugin_run@null:null"
}

@test "libunwind and libdw are found beside the shim, or in gpumem/ there" {
    plugin a.so
    hide libunwind.so.8
    hide libdw.so.1
    mkdir -p lib/gpumem
    cp "$SHIM" lib
    ln -s "$(cc -print-file-name=libunwind.so.8)" lib
    ln -s "$(cc -print-file-name=libdw.so.1)" lib/gpumem
    SHIM=$PWD/lib/libgpumem.so shimmed LD_LIBRARY_PATH="hidden:$SIM" "$PROGRAMS/host" \
        open ./a.so leak 1
    same "$(report .warnings)" "[]"
    expect_plugin_lines 1
}

@test "debuginfod is never asked" {
    plugin a.so -s
    run python3 "$HERE/listen.py" env LD_LIBRARY_PATH="$SIM" LD_PRELOAD="$SHIM" \
        GPUMEM_REPORT=report.json GPUMEM_SUMMARY=off "$PROGRAMS/host" open ./a.so leak 1
    same "$status $output" "0 0 connections"
    same "$(functions 1 1 3)" "? plugin_run"
}

@test "pthread_exit still runs destructors" {
    shimmed "$PROGRAMS/bystander" thread_exit
}

@test "files opened on any reused descriptor are left alone" {
    shimmed "$PROGRAMS/bystander" descriptors_reused
    contains "$(functions 39 1 2)" "deep::leak_below<30>"
}

@test "the unwinder takes none of the program's low descriptors" {
    shimmed "$PROGRAMS/bystander" descriptor_numbers
}

@test "a thread with a 64 KiB stack can allocate and exit, and gets its lines" {
    shimmed "$PROGRAMS/bystander" small_stack
    contains "$(places 1 1 2)" "void deep::leak_below<0>(unsigned long)@$(realpath "$HERE")/bystander.cc:"
}

@test "a library's constructor can wait for the thread that makes the first allocation" {
    echo 'void plugin_constructed(void);
        __attribute__((constructor)) static void construct(void) { plugin_constructed(); }' |
        cc -shared -fPIC -x c -o constructor.so -
    TIME_LIMIT=20 shimmed "$PROGRAMS/bystander" constructor_waits
    same "$(functions 1 1 2)" "leak_on_worker(void*)"
}

@test "a new stack leaves a pending dlerror as it was" {
    shimmed "$PROGRAMS/bystander" pending_dlerror
}

@test "code from nvcc has its own file and lines, with no frame of the shim's in between" {
    [[ -e $PROGRAMS/templates-shared ]] || skip "no nvcc"
    local link found
    for link in static shared; do
        shimmed "$PROGRAMS/templates-$link"
        found=$(places 1000 0 32)
        contains "$found" "$(place 'model::Layer<float>::weights(unsigned long)' templates.cu \
            'calls the runtime') "
        contains "$found" "$(place '' templates.cu 'calls the layer') $(
            place main templates.cu 'calls the lambda'
        )"
        contains "$found" "cudaMalloc@null"
        lacks "$(frames 1000)" libgpumem
    done
}
