# Checks for a real GPU (docs/gpu-checks.md). make check runs them on the simulator.
TESTS += tests/gpu/bundle.bats
EXTRA_DIST += \
    tests/gpu/compare.py tests/gpu/frameworks.py tests/gpu/harness.sh tests/gpu/make-bundle \
    tests/gpu/run tests/gpu/workload/kernels.cu

GPU_BUNDLE = gpumem-gpu-bundle
GPU_CHECKS = tests/gpu/bin/conformance tests/gpu/bin/workload tests/gpu/bin/workload-sim \
    tests/differential/random-program
.PHONY: check-gpu gpu-bundle

if HAVE_NVCC
check_LIBRARIES += tests/gpu/libworkload.a
tests_gpu_libworkload_a_CPPFLAGS = $(AM_CPPFLAGS) -idirafter $(CUDA_HOME)/include/cccl
tests_gpu_libworkload_a_SOURCES = \
    tests/gpu/workload/cub_pool.cpp tests/gpu/workload/cub_pool.h \
    tests/gpu/workload/cupti_probe.c \
    tests/gpu/workload/ground_truth.c \
    tests/gpu/workload/ipc.c \
    tests/gpu/workload/kernel_results.c \
    tests/gpu/workload/kernels.h \
    tests/gpu/workload/libraries.c \
    tests/gpu/workload/main.c \
    tests/gpu/workload/timings.c \
    tests/gpu/workload/workload.h

# The machine with the GPU may have no C++ library. (libgcc_s comes with glibc.)
WORKLOAD_LIBS = -l:libstdc++.a -lm

check_PROGRAMS += tests/gpu/bin/workload tests/gpu/bin/workload-sim
tests_gpu_bin_workload_SOURCES =
tests_gpu_bin_workload_LDADD = \
    tests/gpu/libworkload.a tests/gpu/kernels.o $(NVIDIA_RUNTIME_LIBS) $(WORKLOAD_LIBS)
tests_gpu_bin_workload_sim_SOURCES = tests/gpu/workload/kernels_sim.c
tests_gpu_bin_workload_sim_LDADD = \
    tests/gpu/libworkload.a $(SIM_STATIC_RUNTIME_LIBS) $(SIM_DRIVER_LIBS) $(WORKLOAD_LIBS)

CLEANFILES += tests/gpu/kernels.o
tests/gpu/kernels.o: tests/gpu/workload/kernels.cu tests/gpu/workload/kernels.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) -arch=all-major -O2 -Xcompiler -fPIC -c -o $@ $<

gpu-bundle: all sim $(GPU_CHECKS)
	$(AM_V_GEN)CUDA_HOME='$(CUDA_HOME)' $(srcdir)/tests/gpu/make-bundle $(GPU_BUNDLE) \
	    '$(PACKAGE_STRING)' $(GPU_CHECKS)

check-gpu: gpu-bundle
	$(GPU_BUNDLE)/run
else
gpu-bundle:
	@echo 'The GPU checks need nvcc: configure --with-cuda=DIR, or run scripts/test first.' >&2; false

check-gpu:
	@echo 'SKIP  every check: configure found no usable nvcc to build them with'
endif

.PHONY: clean-gpu-bundle
clean-local: clean-gpu-bundle
clean-gpu-bundle:
	rm -rf $(GPU_BUNDLE) $(GPU_BUNDLE).tar.gz gpu-results.txt
