TESTS += tests/copies/forms.bats
EXTRA_DIST += tests/copies/copies.bash tests/copies/buffers.h

PER_THREAD_CPPFLAGS = $(AM_CPPFLAGS) -DCUDA_API_PER_THREAD_DEFAULT_STREAM
check_PROGRAMS += \
	tests/copies/driver_forms tests/copies/driver_forms_per_thread \
	tests/copies/runtime_forms tests/copies/runtime_forms_per_thread \
	tests/copies/runtime_forms_static \
	tests/copies/libnewer_cuda.so tests/copies/newer_forms
tests_copies_driver_forms_LDADD = $(SIM_DRIVER_LIBS)
tests_copies_driver_forms_per_thread_SOURCES = tests/copies/driver_forms.c
tests_copies_driver_forms_per_thread_CPPFLAGS = $(PER_THREAD_CPPFLAGS)
tests_copies_driver_forms_per_thread_LDADD = $(SIM_DRIVER_LIBS)
tests_copies_runtime_forms_LDADD = $(SIM_RUNTIME_LIBS)
tests_copies_runtime_forms_per_thread_SOURCES = tests/copies/runtime_forms.c
tests_copies_runtime_forms_per_thread_CPPFLAGS = $(PER_THREAD_CPPFLAGS)
tests_copies_runtime_forms_per_thread_LDADD = $(SIM_RUNTIME_LIBS)
tests_copies_runtime_forms_static_SOURCES = tests/copies/runtime_forms.c
tests_copies_runtime_forms_static_LDADD = $(SIM_STATIC_RUNTIME_LIBS)
tests_copies_libnewer_cuda_so_SOURCES = tests/copies/newer_cuda.c
tests_copies_libnewer_cuda_so_LDFLAGS = $(SHARED) -Wl,-soname,libnewer_cuda.so
tests_copies_libnewer_cuda_so_LDADD = $(SIM_DRIVER_LIBS)
tests_copies_newer_forms_LDFLAGS = -Wl,-rpath,'$$ORIGIN'
tests_copies_newer_forms_LDADD = tests/copies/libnewer_cuda.so $(SIM_DRIVER_LIBS)
