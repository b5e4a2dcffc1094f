TESTS += \
	tests/growth/causes.bats \
	tests/growth/failures.bats \
	tests/growth/frameworks.bats \
	tests/growth/kinds.bats \
	tests/growth/snapshots.bats \
	tests/growth/verdicts.bats
SLOW_TESTS += tests/growth/snapshots-slow.bats
EXTRA_DIST += tests/growth/growth.bash tests/growth/growth.h tests/growth/solver.h \
	tests/growth/framework.py tests/growth/killer.py tests/growth/training.py

GROWTH_BINARIES = \
	tests/growth/causes \
	tests/growth/failures \
	tests/growth/kinds \
	tests/growth/libsolver.so \
	tests/growth/pools.so \
	tests/growth/snapshots \
	tests/growth/verdicts
check_PROGRAMS += $(GROWTH_BINARIES)
tests_growth_causes_LDADD = $(SIM_STATIC_RUNTIME_LIBS) tests/growth/libsolver.so
tests_growth_causes_LDFLAGS = -Wl,-rpath,'$$ORIGIN' -Wl,-rpath-link,tests/sim
tests_growth_failures_LDADD = $(SIM_RUNTIME_LIBS)
tests_growth_kinds_LDADD = $(SIM_DRIVER_LIBS)
tests_growth_snapshots_LDADD = $(SIM_RUNTIME_LIBS)
tests_growth_verdicts_LDADD = $(SIM_RUNTIME_LIBS)
tests_growth_libsolver_so_SOURCES = tests/growth/solver.c
tests_growth_libsolver_so_LDFLAGS = $(SHARED) -s -Wl,-soname,libsolver.so
tests_growth_libsolver_so_LDADD = $(SIM_DRIVER_LIBS)
tests_growth_pools_so_SOURCES = tests/growth/pools.c
tests_growth_pools_so_LDFLAGS = $(SHARED) -s
tests_growth_pools_so_LDADD = $(SIM_DRIVER_LIBS)

.PHONY: growth-binaries
growth-binaries: libgpumem.so $(GROWTH_BINARIES)

EXTRA_PROGRAMS += tests/bench/stall
CLEANFILES += tests/bench/stall
EXTRA_DIST += tests/bench/stall.py
tests_bench_stall_LDADD = $(FREE_DRIVER)
BENCHMARKS += bench-stall
.PHONY: bench-stall
bench-stall: libgpumem.so tests/bench/stall
	python3 -B $(srcdir)/tests/bench/stall.py
