AC_INIT([gpumem], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/Makefile.inc])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_LN_S

AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [CUDA toolkit, or any folder with include/cuda.h])],
            [cuda_home=$withval], [cuda_home=${CUDA_HOME:-/usr/local/cuda}])
AC_SUBST([CUDA_HOME], [$cuda_home])
AC_SUBST([CUDA_CPPFLAGS], ["-isystem $cuda_home/include"])
AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_home/bin:$PATH])
AM_CONDITIONAL([HAVE_NVCC], [test -n "$NVCC"])
AC_PATH_PROG([BATS], [bats], [bats])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wformat=2"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
