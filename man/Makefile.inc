dist_man_MANS += man/gpumem.7 man/gpumem-replay.1
