# GM_MISSING(PURPOSE, WHAT, WHERE-TO-GET-IT)
# Adds a line to $missing_for_PURPOSE, so that one run of configure names every gap.
AC_DEFUN([GM_MISSING], [missing_for_$1="$missing_for_$1
    $2: $3"])

# GM_NEED_HEADER(HEADER, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([GM_NEED_HEADER],
    [AC_CHECK_HEADER([$1], [], [GM_MISSING([build], [$1], [package $2 (Fedora: $3)])])])

# GM_TEST_PROGRAM(VARIABLE, PROGRAM, PACKAGE)
AC_DEFUN([GM_TEST_PROGRAM], [
AC_PATH_PROG([$1], [$2])
AS_IF([test -z "$$1"], [$1=$2; GM_MISSING([tests], [$2], [package $3])])
])
