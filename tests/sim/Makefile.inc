EXTRA_DIST += tests/sim/gpusim.h
