# Everything but the exported symbols, so that unit tests and gpumem-replay link the same code.
noinst_LIBRARIES += src/libinternal.a
src_libinternal_a_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
src_libinternal_a_SOURCES = \
    src/base/class.c src/base/class.h \
    src/base/clock.h \
    src/base/compiler.h \
    src/base/hash.h \
    src/base/io.c src/base/io.h \
    src/base/lock.c src/base/lock.h \
    src/base/log.c src/base/log.h \
    src/base/options.c src/base/options.h \
    src/base/path.c src/base/path.h \
    src/base/process.c src/base/process.h \
    src/base/text.c src/base/text.h \
    src/base/values.c src/base/values.h

include src/trace/Makefile.inc
