# The simulated CUDA driver and runtime. A test program links them with one of
#
#     prog_LDADD = $(SIM_DRIVER_LIBS)            the driver API and gpusim.h
#
# These are file names, so automake makes the program depend on them. Nothing has an rpath: run with
# LD_LIBRARY_PATH=tests/sim. `make sim` builds all of it.
SIM_DRIVER_LIBS = tests/sim/libcuda.so.1

check_PROGRAMS += tests/sim/libcuda.so.1
tests_sim_libcuda_so_1_SOURCES = \
	tests/sim/errors.h \
	tests/sim/driver/array.c \
	tests/sim/driver/block.c \
	tests/sim/driver/call.c \
	tests/sim/driver/capacity.c \
	tests/sim/driver/capture.c \
	tests/sim/driver/context.c \
	tests/sim/driver/context_state.c \
	tests/sim/driver/copy.c \
	tests/sim/driver/copy.h \
	tests/sim/driver/copy_entries.c \
	tests/sim/driver/device.c \
	tests/sim/driver/entry.h \
	tests/sim/driver/errors.c \
	tests/sim/driver/event.c \
	tests/sim/driver/graph.c \
	tests/sim/driver/ipc.c \
	tests/sim/driver/launch.c \
	tests/sim/driver/lookup.c \
	tests/sim/driver/memory.c \
	tests/sim/driver/module.c \
	tests/sim/driver/object.c \
	tests/sim/driver/pointer.c \
	tests/sim/driver/pool.c \
	tests/sim/driver/settings.c \
	tests/sim/driver/settings.h \
	tests/sim/driver/sim.h \
	tests/sim/driver/stats.c \
	tests/sim/driver/stream.c \
	tests/sim/driver/virtual.c \
	tests/sim/driver/work.c \
	tests/sim/gpusim.h
# Without -Bsymbolic its look-ups would return a preloaded library's functions.
tests_sim_libcuda_so_1_LDFLAGS = $(SHARED) -Wl,-soname,libcuda.so.1 -Wl,-Bsymbolic -Wl,-z,nodelete
tests_sim_libcuda_so_1_LDADD = -ldl

SIM_LINKS = tests/sim/libcuda.so
check_DATA += $(SIM_LINKS)
CLEANFILES += $(SIM_LINKS)
tests/sim/libcuda.so: tests/sim/libcuda.so.1
	$(AM_V_GEN)ln -sf $(<F) $@

.PHONY: sim
sim: $(SIM_LINKS)
EXTRA_DIST += tests/sim/driver/.clang-format
