EXTRA_DIST += tests/growth/growth.bash tests/growth/growth.h tests/growth/solver.h

GROWTH_BINARIES = \
	tests/growth/causes \
	tests/growth/libsolver.so
check_PROGRAMS += $(GROWTH_BINARIES)
tests_growth_causes_LDADD = $(SIM_STATIC_RUNTIME_LIBS) tests/growth/libsolver.so
tests_growth_causes_LDFLAGS = -Wl,-rpath,'$$ORIGIN' -Wl,-rpath-link,tests/sim
tests_growth_libsolver_so_SOURCES = tests/growth/solver.c
tests_growth_libsolver_so_LDFLAGS = $(SHARED) -s -Wl,-soname,libsolver.so
tests_growth_libsolver_so_LDADD = $(SIM_DRIVER_LIBS)

.PHONY: growth-binaries
growth-binaries: libgpumem.so $(GROWTH_BINARIES)
