# Shared by the tests of call stacks.
# shellcheck disable=SC2034 # the variables are for the files that load this one

HERE=$SOURCE/tests/stacks
PROGRAMS=$BUILD/tests/stacks

# plugin FILE [COMPILER OPTIONS...]
plugin() {
    "${PLUGIN_CC:-cc}" -shared -fPIC -O2 -g -Wl,--build-id -o "$@" "$HERE/plugin.c"
}

# frames BYTES: the frames of each site that allocated so many bytes, as one JSON list a line.
frames() {
    report ". as \$r | .sites[] | select(.allocated_bytes == $1) | [.stack[] | \$r.frames[.]
        | .module |= if . == null then null else \$r.modules[.].path end]"
}

# functions BYTES FROM TO: the names of those frames, with ? for a missing one.
functions() {
    frames "$1" | jq -r ".[$2:$3] | map(.function // \"?\") | join(\" \")"
}

# places BYTES FROM TO: the same, as FUNCTION@FILE:LINE.
places() {
    frames "$1" | jq -r ".[$2:$3] | map(\"\(.function)@\(.file):\(.line)\") | join(\" \")"
}

# place FUNCTION FILE COMMENT: what `places` gives for the line of FILE that has this comment.
place() {
    echo "$1@$(realpath "$HERE/$2"):$(grep -nE "(/\*|#) $3( \*/)?\$" "$HERE/$2" | cut -d: -f1)"
}

# hide SONAME: makes the loader fail on this library, if LD_LIBRARY_PATH starts with ./hidden.
hide() {
    mkdir -p hidden
    head -c 4096 /dev/zero >"hidden/$1"
}
