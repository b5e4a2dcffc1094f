EXTRA_DIST += \
    .clang-format .clang-tidy .shellcheckrc mypy.ini ruff.toml \
    .ci/run scripts/check-includes scripts/demo scripts/lint scripts/lint-cuda.h \
    scripts/make-portable scripts/setup scripts/test
