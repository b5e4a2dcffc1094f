EXTRA_DIST += tests/viewer/builder.py tests/viewer/validate
