/* The least that a preloaded library can cost. */
int empty_library;
