TESTS += \
	tests/interpose/dlsym.bats \
	tests/interpose/endings.bats \
	tests/interpose/lookups.bats \
	tests/interpose/presence.bats \
	tests/interpose/runtimes.bats
SLOW_TESTS += tests/interpose/other_builds.bats
EXTRA_DIST += tests/interpose/interpose.bash

INTERPOSE_BINARIES = \
	tests/interpose/driver_user.so \
	tests/interpose/endings \
	tests/interpose/exported_names \
	tests/interpose/libfarewell.so \
	tests/interpose/libhost_runtime.so \
	tests/interpose/librelay.so \
	tests/interpose/loading \
	tests/interpose/lookups \
	tests/interpose/malloc_first.so \
	tests/interpose/malloc_second.so \
	tests/interpose/presence \
	tests/interpose/runtime_user.so \
	tests/interpose/runtime_user_host.so \
	tests/interpose/runtime_user_other.so \
	tests/interpose/runtimes \
	tests/interpose/tool.so \
	tests/interpose/tool_bare.so \
	tests/interpose/tool_exporting.so
check_PROGRAMS += $(INTERPOSE_BINARIES)

# -rdynamic: these programs stand in for libc functions, or are called back by a plugin.
tests_interpose_endings_SOURCES = tests/interpose/endings.c tests/interpose/interpose.h
tests_interpose_endings_LDADD = tests/interpose/libfarewell.so $(SIM_DRIVER_LIBS)
tests_interpose_endings_LDFLAGS = -rdynamic
tests_interpose_loading_LDFLAGS = -rdynamic
tests_interpose_lookups_LDADD = tests/interpose/librelay.so $(SIM_DRIVER_LIBS)
tests_interpose_presence_LDADD = $(SIM_DRIVER_LIBS)
tests_interpose_presence_LDFLAGS = -rdynamic

tests_interpose_driver_user_so_SOURCES = tests/interpose/driver_user.c
tests_interpose_driver_user_so_LDFLAGS = $(SHARED)
tests_interpose_driver_user_so_LDADD = $(SIM_DRIVER_LIBS)
tests_interpose_libfarewell_so_SOURCES = tests/interpose/farewell.c
tests_interpose_libfarewell_so_LDFLAGS = $(SHARED) -Wl,-soname,libfarewell.so
tests_interpose_libhost_runtime_so_SOURCES = tests/interpose/host_runtime.c
tests_interpose_libhost_runtime_so_LDFLAGS = $(SHARED) -Wl,-soname,libhost_runtime.so
tests_interpose_librelay_so_SOURCES = tests/interpose/relay.c tests/interpose/relay.h
tests_interpose_librelay_so_LDFLAGS = $(SHARED) -Wl,-soname,librelay.so

tests_interpose_malloc_first_so_SOURCES = tests/interpose/malloc_wrapper.c
tests_interpose_malloc_first_so_CPPFLAGS = $(AM_CPPFLAGS) -DSECOND=0
tests_interpose_malloc_first_so_LDFLAGS = $(SHARED)
tests_interpose_malloc_second_so_SOURCES = tests/interpose/malloc_wrapper.c
tests_interpose_malloc_second_so_CPPFLAGS = $(AM_CPPFLAGS) -DSECOND=1
tests_interpose_malloc_second_so_LDFLAGS = $(SHARED)

tests_interpose_runtime_user_so_SOURCES = tests/interpose/runtime_user.c
tests_interpose_runtime_user_so_LDFLAGS = $(SHARED)
tests_interpose_runtime_user_so_LDADD = $(SIM_RUNTIME_LIBS)
tests_interpose_runtime_user_host_so_SOURCES = tests/interpose/runtime_user.c
tests_interpose_runtime_user_host_so_LDFLAGS = $(SHARED)
tests_interpose_runtime_user_host_so_LDADD = tests/interpose/libhost_runtime.so
tests_interpose_runtime_user_other_so_SOURCES = tests/interpose/runtime_user.c
tests_interpose_runtime_user_other_so_LDFLAGS = $(SHARED)
tests_interpose_runtime_user_other_so_LDADD = $(SIM_OTHER_RUNTIME_LIBS)
# A tail call needs the optimiser, whatever the build's own flags.
tests/interpose/runtime_user.o: override CFLAGS += -O2

tests_interpose_tool_so_SOURCES = tests/interpose/tool.c
tests_interpose_tool_so_LDFLAGS = $(SHARED)
tests_interpose_tool_bare_so_SOURCES = tests/interpose/tool.c
tests_interpose_tool_bare_so_CPPFLAGS = $(AM_CPPFLAGS) -DEXPORTS_ONLY
tests_interpose_tool_bare_so_LDFLAGS = $(SHARED)
tests_interpose_tool_exporting_so_SOURCES = tests/interpose/tool.c
tests_interpose_tool_exporting_so_CPPFLAGS = $(AM_CPPFLAGS) -DEXPORTS_TOO
tests_interpose_tool_exporting_so_LDFLAGS = $(SHARED)

.PHONY: interpose-binaries
interpose-binaries: libgpumem.so $(SIM_CUPTI_LIBS) $(INTERPOSE_BINARIES)
