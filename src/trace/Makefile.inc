# Call stacks and their names.
src_libinternal_a_SOURCES += \
    src/report/symbols.h \
    src/trace/stack.h
