# Random programs with and without the shim, injected faults and sanitizers (docs/testing.md).
EXTRA_DIST += tests/differential/program/.clang-format

check_PROGRAMS += tests/differential/random-program
tests_differential_random_program_SOURCES = \
    tests/differential/program/allocations.c \
    tests/differential/program/contexts.c \
    tests/differential/program/copies.c \
    tests/differential/program/driver.c tests/differential/program/driver.h \
    tests/differential/program/frees.c \
    tests/differential/program/graphs.c \
    tests/differential/program/ledger.c \
    tests/differential/program/main.c \
    tests/differential/program/objects.c \
    tests/differential/program/program.h \
    tests/differential/program/sharing.c \
    tests/differential/program/transcript.c \
    tests/differential/program/work.c

check_PROGRAMS += tests/differential/libfailing-heap.so
tests_differential_libfailing_heap_so_SOURCES = tests/differential/failing_heap.c
tests_differential_libfailing_heap_so_LDFLAGS = $(SHARED)
