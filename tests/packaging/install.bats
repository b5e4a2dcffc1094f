#!/usr/bin/env bats
# The documented install, from a clone of the last commit. distcheck does the same from the tarball.
load ../helpers

CLONE=$BATS_FILE_TMPDIR/clone
PREFIX=$BATS_FILE_TMPDIR/prefix

setup_file() {
    [[ -e $SOURCE/.git ]] || return 0
    unset MAKEFLAGS MAKELEVEL "${!GIT_@}"
    git clone --quiet "file://$SOURCE" "$CLONE"
    cd "$CLONE" || return
    autoreconf -fi
    ./configure --prefix="$PREFIX" --with-cuda="$("$SOURCE/scripts/setup/find-cuda")" CFLAGS='-g -O0'
    make
}

setup() {
    [[ -e $SOURCE/.git ]] || skip "this is not a Git checkout"
    enter_test_folder
}

# Runs a script as root, with /etc and /usr/local overlaid so that nothing it writes there lasts.
on_scratch_system() {
    local user=()
    ((EUID == 0)) || user=(--map-root-user)
    mkdir -p layers
    unshare --mount "${user[@]}" bash -ec '
        mount -t tmpfs none layers
        for folder in /etc /usr/local; do
            mkdir -p "layers$folder/"{upper,work}
            mount -t overlay none "$folder" \
                -o "lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work"
        done
        mount -t tmpfs none /var/cache
        eval "$1"' - "$1"
}

@test "an install runs the main job without its source tree, and uninstalls cleanly" {
    make -C "$CLONE" install
    for file in lib/{libgpumem.so,pkgconfig/gpumem.pc} include/gpumem.h bin/gpumem-{report,run} \
        share/man/{man1/gpumem-{report,run}.1,man3/gpumem.3,man5/gpumem-report.5,man7/gpumem.7}; do
        ls -L "$PREFIX/$file"
    done

    mv "$CLONE" "$CLONE.away"
    run plain "$SOURCE/tests/packaging/main-job" "$PREFIX/bin" "$BUILD/examples/leaky-sim"
    mv "$CLONE.away" "$CLONE"
    echo "$output"
    same "$status" 0

    make -C "$CLONE" uninstall
    same "$(find "$PREFIX" ! -type d -o -name '*gpumem*')" ""
}

@test "after a system install the bare name preloads, until the uninstall" {
    on_scratch_system true || skip "cannot overlay /etc in a private mount namespace"
    export CLONE BUILD SIM
    run -0 on_scratch_system '
        echo /usr/local/lib >/etc/ld.so.conf.d/local.conf
        make -C "$CLONE" install prefix=/usr/local
        LD_LIBRARY_PATH=$SIM LD_PRELOAD=libgpumem.so GPUMEM_REPORT=report.json "$BUILD/examples/leaky-sim"
        make -C "$CLONE" uninstall prefix=/usr/local
        /sbin/ldconfig -p >cached'
    same "$(report .totals.leaked_blocks)" 50
    lacks "$(grep /usr/local cached || true)" libgpumem
}

@test "the demo says where it runs, and shows the classes and the leak" {
    run -0 "$CLONE/scripts/demo"
    [[ $output =~ running\ examples/leaky.c\ on\ the\ (GPU|simulator) ]]
    contains "$output" scratchpad
    [[ $output =~ serve.*leaky\.c:[0-9]+ ]]
}

@test "a build in the source tree leaves nothing for Git to list" {
    same "$(git -C "$CLONE" status --porcelain)" ""
}

@test "the tarball holds every file that Git does" {
    make -C "$CLONE" distdir distdir="$PWD/dist"
    git -C "$CLONE" ls-files | while read -r file; do
        [[ -e dist/$file || $file == .gitignore ]] || echo "$file"
    done >missing
    same "$(<missing)" ""
}
