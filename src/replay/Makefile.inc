bin_PROGRAMS += gpumem-replay
gpumem_replay_SOURCES = \
    src/replay/main.c \
    src/replay/model.c src/replay/model.h \
    src/replay/reader.c src/replay/reader.h
gpumem_replay_LDADD = src/libinternal.a
gpumem_replay_LDFLAGS = -Wl,--wrap=gm_stack_capture
