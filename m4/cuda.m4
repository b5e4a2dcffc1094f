# GM_CUDA
# Finds the toolkit. Only its headers are required; nvcc and its libraries add tests.
AC_DEFUN([GM_CUDA], [
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda=DIR], [the CUDA toolkit, or any folder with include/cuda.h])])
AC_MSG_CHECKING([for the CUDA toolkit])
AS_CASE([$with_cuda],
    [no], [AC_MSG_ERROR([gpumem cannot be built without the CUDA headers])],
    [yes | ""], [cuda_home=$($SHELL "$srcdir/scripts/setup/find-cuda")],
    [/*], [cuda_home=$with_cuda],
    [cuda_home=$ac_pwd/$with_cuda])
AC_MSG_RESULT([${cuda_home:-not found}])

CUDA_CPPFLAGS=
for folder in "$cuda_home/include" "$cuda_home/extras/CUPTI/include"; do
    dnl Naming /usr/include again would break the C++ library's include_next.
    AS_IF([test -n "$cuda_home" && test -d "$folder" && test "$folder" != /usr/include],
          [CUDA_CPPFLAGS="$CUDA_CPPFLAGS -isystem $folder"])
done

CUDA_LIBDIR=
for folder in lib64 lib "lib/$($CC -print-multiarch 2>/dev/null)"; do
    AS_IF([test -z "$CUDA_LIBDIR" && test -f "$cuda_home/$folder/libcudart_static.a"],
          [CUDA_LIBDIR=$cuda_home/$folder])
done

saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
AC_MSG_CHECKING([for CUDA headers, 12.0 or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#if CUDA_VERSION < 12000
#error too old
#endif
]])], [AC_MSG_RESULT([yes])], [
    AC_MSG_RESULT([no])
    GM_MISSING([build], [CUDA headers, 12.0 or later], [NVIDIA's cuda-toolkit; name its
      folder with --with-cuda=DIR. With no toolkit, scripts/demo fetches just the headers])])
AC_CHECK_HEADER([cupti.h], [], [GM_MISSING([tests], [cupti.h], [NVIDIA's cuda-cupti-dev])])
CPPFLAGS=$saved_CPPFLAGS

dnl Only this toolkit's own nvcc: another's would mix two versions of the headers.
AC_ARG_VAR([NVCC], [NVIDIA's compiler, for tests; "no" skips those that need it])
AS_IF([test "$NVCC" = no], [NVCC=], [AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_home/bin])])
AS_IF([test -n "$NVCC"], [
    AC_MSG_CHECKING([whether nvcc accepts the host compiler])
    : >conftest.cu
    AS_IF([$NVCC -E conftest.cu >/dev/null 2>&AS_MESSAGE_LOG_FD], [AC_MSG_RESULT([yes])],
          [AC_MSG_RESULT([no]); NVCC=])
    rm -f conftest.cu])

AC_SUBST([CUDA_HOME], [$cuda_home])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LIBDIR])
AM_CONDITIONAL([HAVE_NVCC], [test -n "$NVCC"])
AM_CONDITIONAL([HAVE_CUDART], [test -n "$CUDA_LIBDIR"])
])
