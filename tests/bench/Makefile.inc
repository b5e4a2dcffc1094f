FREE_DRIVER = tests/bench/free/libcuda.so.1
BENCH_FILES = tests/bench/free/libcuda.so.1 tests/bench/libempty.so tests/bench/churn \
    tests/bench/footprint tests/bench/startup tests/bench/workloads
EXTRA_PROGRAMS += $(BENCH_FILES)
CLEANFILES += $(BENCH_FILES)
EXTRA_DIST += tests/bench/harness.py tests/bench/bookkeeping.py tests/bench/policy.py

tests_bench_free_libcuda_so_1_SOURCES = tests/bench/free_driver.c
tests_bench_free_libcuda_so_1_LDFLAGS = $(SHARED) -Wl,-soname,libcuda.so.1
tests_bench_libempty_so_SOURCES = tests/bench/empty.c
tests_bench_libempty_so_LDFLAGS = $(SHARED)

# CUDA 13 moved CUB into cccl/.
CUB_CPPFLAGS = $(AM_CPPFLAGS) -isystem $(CUDA_HOME)/include/cccl
tests_bench_churn_SOURCES = tests/bench/churn.cpp tests/bench/allocators.hpp tests/bench/stacks.h
tests_bench_churn_CPPFLAGS = $(CUB_CPPFLAGS)
tests_bench_churn_LDADD = $(FREE_DRIVER)
tests_bench_footprint_LDADD = $(FREE_DRIVER)
tests_bench_workloads_SOURCES = tests/bench/workloads.cpp
tests_bench_workloads_CPPFLAGS = $(CUB_CPPFLAGS)
# In C++, the function gpusim_stats hides the struct of that name.
tests_bench_workloads_CXXFLAGS = $(AM_CXXFLAGS) -Wno-shadow
tests_bench_workloads_LDADD = $(SIM_RUNTIME_LIBS) $(SIM_DRIVER_LIBS)

TRACES = $(abs_srcdir)/../shared/traces
BENCHMARKS += bench-bookkeeping bench-policy
.PHONY: bench-bookkeeping bench-policy
bench-bookkeeping: libgpumem.so $(BENCH_FILES)
	python3 -B $(srcdir)/tests/bench/bookkeeping.py
bench-policy: libgpumem.so tests/bench/workloads
	python3 -B $(srcdir)/tests/bench/policy.py '$(TRACES)'
