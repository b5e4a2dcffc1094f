TESTS += tests/tuning/tuning.bats tests/tuning/replay.bats
