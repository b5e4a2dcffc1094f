LIBRARY_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-plt

# Everything but the exported symbols, so that unit tests and gpumem-replay link the same code.
noinst_LIBRARIES += src/libinternal.a
src_libinternal_a_CFLAGS = $(LIBRARY_CFLAGS)
src_libinternal_a_SOURCES = \
    src/base/activity.h \
    src/base/class.c src/base/class.h \
    src/base/clock.h \
    src/base/compiler.h \
    src/base/dlerror.h \
    src/base/hash.h \
    src/base/io.c src/base/io.h \
    src/base/kind.h \
    src/base/lock.c src/base/lock.h \
    src/base/log.c src/base/log.h \
    src/base/miss.h \
    src/base/options.c src/base/options.h \
    src/base/path.c src/base/path.h \
    src/base/process.c src/base/process.h \
    src/base/rules.c src/base/rules.h \
    src/base/text.c src/base/text.h \
    src/base/values.c src/base/values.h \
    src/pool/block.c src/pool/block.h \
    src/pool/budget.c src/pool/budget.h \
    src/pool/cache.c src/pool/cache.h \
    src/pool/pool.c src/pool/pool.h \
    src/trace/copies.c src/trace/copies.h \
    src/trace/counting.h \
    src/trace/device_times.c src/trace/device_times.h \
    src/trace/failures.c src/trace/failures.h \
    src/trace/growth.c src/trace/growth.h \
    src/trace/ledger.c src/trace/ledger.h \
    src/trace/recorder.c src/trace/recorder.h \
    src/trace/series.c src/trace/series.h \
    src/trace/site.h \
    src/trace/threads.c src/trace/threads.h \
    src/trace/timeline.c src/trace/timeline.h \
    src/cuda/cupti.c src/cuda/cupti.h \
    src/cuda/cupti_buffers.c src/cuda/cupti_buffers.h \
    src/cuda/cupti_search.c src/cuda/cupti_search.h \
    src/cuda/driver.c src/cuda/driver.h \
    src/cuda/loader.c src/cuda/loader.h \
    src/report/destination.c src/report/destination.h \
    src/report/document.c src/report/document.h \
    src/report/frames.c src/report/frames.h \
    src/report/json.c src/report/json.h \
    src/report/listings.c \
    src/report/origin.c src/report/origin.h \
    src/report/summary.c src/report/summary.h \
    src/report/trends.c src/report/trends.h \
    src/report/view.c src/report/view.h \
    src/core/allocate.c src/core/allocate.h \
    src/core/arrival.h \
    src/core/background.c src/core/background.h \
    src/core/block.c src/core/block.h \
    src/core/capture.c src/core/capture.h \
    src/core/context.c src/core/context.h \
    src/core/copy.c src/core/copy.h \
    src/core/core.c src/core/core.h \
    src/core/device.c src/core/device.h \
    src/core/failure.c src/core/failure.h \
    src/core/fence.c src/core/fence.h \
    src/core/fill.c src/core/fill.h \
    src/core/free.c src/core/free.h \
    src/core/inspect.c src/core/inspect.h \
    src/core/instance.c src/core/instance.h \
    src/core/lifetime.c src/core/lifetime.h \
    src/core/pitch.c src/core/pitch.h \
    src/core/reclaim.c src/core/reclaim.h \
    src/core/record.c src/core/record.h \
    src/core/reporting.c src/core/reporting.h \
    src/core/runtimes.c src/core/runtimes.h \
    src/core/sharing.c src/core/sharing.h \
    src/core/site.c src/core/site.h \
    src/core/timing.c src/core/timing.h \
    src/core/timing_library.c src/core/timing_library.h \
    src/core/timing_start.c \
    src/core/timing_state.c src/core/timing_state.h \
    src/core/virtual.c src/core/virtual.h

include src/trace/Makefile.inc

shimexecdir = $(libdir)
shimexec_PROGRAMS = libgpumem.so.0
libgpumem_so_0_CFLAGS = $(LIBRARY_CFLAGS)
libgpumem_so_0_SOURCES = \
    src/hook/array.c src/hook/array.h \
    src/hook/dlsym.c \
    src/hook/dlsym_entry.S \
    src/hook/lookup.c src/hook/lookup.h \
    src/hook/profiler.c src/hook/profiler.h \
    src/hook/runtime.c src/hook/runtime.h \
    src/hook/shapes.h \
    src/hook/start.c \
    src/hook/table.h \
    src/hook/table_contexts.h \
    src/hook/table_copies.h \
    src/hook/table_memory.h \
    src/hook/table_objects.h \
    src/hook/transfer.c src/hook/transfer.h \
    src/hook/unload.c \
    src/hook/wrappers.c
libgpumem_so_0_LDADD = src/libinternal.a
# nodelete keeps the code mapped for the exit handler and the thread. Symbolic binding makes the
# addresses that look-ups return ours, whatever else defines the same names. The map versions only
# gpumem_*: a program asks for cudaMalloc@libcudart.so.13, and only an unversioned one will do.
libgpumem_so_0_LDFLAGS = $(SHARED) -Wl,-soname,libgpumem.so.0 -Wl,-z,nodelete \
    -Wl,-Bsymbolic-functions -Wl,--version-script=$(srcdir)/src/gpumem.map
EXTRA_libgpumem_so_0_DEPENDENCIES = src/gpumem.map
EXTRA_DIST += src/gpumem.map

noinst_DATA = libgpumem.so
CLEANFILES += libgpumem.so
libgpumem.so: libgpumem.so.0
	$(AM_V_GEN)ln -sf libgpumem.so.0 $@

install-exec-hook:
	ln -sf libgpumem.so.0 '$(DESTDIR)$(libdir)/libgpumem.so'
	@$(REFRESH_LOADER_CACHE)
uninstall-local: uninstall-shim-link
uninstall-shim-link:
	rm -f '$(DESTDIR)$(libdir)/libgpumem.so'
