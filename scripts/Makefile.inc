EXTRA_DIST += \
    .clang-format .clang-tidy .shellcheckrc mypy.ini ruff.toml \
    .ci/run scripts/test scripts/check-includes scripts/lint scripts/lint-cuda.h scripts/setup
