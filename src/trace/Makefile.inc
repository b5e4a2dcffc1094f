# Call stacks and their names.
src_libinternal_a_SOURCES += \
    src/core/unload.h \
    src/report/dwarf_lines.c src/report/dwarf_lines.h \
    src/report/elf_file.c src/report/elf_file.h \
    src/report/elf_symbols.c src/report/elf_symbols.h \
    src/report/symbols.c src/report/symbols.h \
    src/report/symbols_ranges.c src/report/symbols_ranges.h \
    src/report/symbols_thread.c src/report/symbols_thread.h \
    src/trace/demangle.c src/trace/demangle.h \
    src/trace/module.c src/trace/module.h \
    src/trace/module_image.c src/trace/module_image.h \
    src/trace/module_loader.c src/trace/module_loader.h \
    src/trace/python.c src/trace/python.h \
    src/trace/python_code.c src/trace/python_code.h \
    src/trace/stack.c src/trace/stack.h \
    src/trace/stack_frames.c src/trace/stack_frames.h \
    src/trace/stack_set.c src/trace/stack_set.h \
    src/trace/unwind.c src/trace/unwind.h \
    src/trace/unwind_cache.c src/trace/unwind_cache.h
