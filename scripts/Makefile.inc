EXTRA_DIST += \
    .clang-format .clang-tidy .shellcheckrc mypy.ini ruff.toml \
    scripts/check-includes scripts/lint scripts/lint-cuda.h scripts/setup
