# The viewer and the launcher. Their copies in the build folder know the configured paths.
bin_SCRIPTS += gpumem-report gpumem-run
CLEANFILES += gpumem-report gpumem-run
EXTRA_DIST += scripts/gpumem-report scripts/gpumem-run
dist_man_MANS += man/gpumem-report.1 man/gpumem-report.5 man/gpumem-run.1

fill_in_script = $(AM_V_GEN)sed -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]srcdir@|$(srcdir)|' \
    -e 's|[@]prefix@|$(prefix)|' -e 's|[@]pkgdatadir@|$(pkgdatadir)|' \
    -e 's|[@]exec_prefix@|$(exec_prefix)|' -e 's|[@]libdir@|$(libdir)|' \
    $(srcdir)/scripts/$@ >$@.tmp && chmod +x $@.tmp && mv $@.tmp $@

gpumem-report: scripts/gpumem-report Makefile
	$(fill_in_script)

gpumem-run: scripts/gpumem-run Makefile
	$(fill_in_script)

viewerdir = $(pkgdatadir)/gpumem_report
dist_viewer_DATA = \
    scripts/viewer/gpumem_report/__init__.py \
    scripts/viewer/gpumem_report/arguments.py \
    scripts/viewer/gpumem_report/cli.py \
    scripts/viewer/gpumem_report/errors.py \
    scripts/viewer/gpumem_report/load.py \
    scripts/viewer/gpumem_report/model.py \
    scripts/viewer/gpumem_report/text.py

viewer_analysedir = $(viewerdir)/analyse
dist_viewer_analyse_DATA = \
    scripts/viewer/gpumem_report/analyse/__init__.py \
    scripts/viewer/gpumem_report/analyse/advice.py \
    scripts/viewer/gpumem_report/analyse/combine.py \
    scripts/viewer/gpumem_report/analyse/copies.py \
    scripts/viewer/gpumem_report/analyse/devices.py \
    scripts/viewer/gpumem_report/analyse/diff.py \
    scripts/viewer/gpumem_report/analyse/frameworks.py \
    scripts/viewer/gpumem_report/analyse/gate.py \
    scripts/viewer/gpumem_report/analyse/job.py \
    scripts/viewer/gpumem_report/analyse/merge.py \
    scripts/viewer/gpumem_report/analyse/origin.py \
    scripts/viewer/gpumem_report/analyse/patterns.py \
    scripts/viewer/gpumem_report/analyse/pool.py \
    scripts/viewer/gpumem_report/analyse/select.py \
    scripts/viewer/gpumem_report/analyse/shape.py \
    scripts/viewer/gpumem_report/analyse/trends.py \
    scripts/viewer/gpumem_report/analyse/view.py \
    scripts/viewer/gpumem_report/analyse/wording.py

viewer_exportdir = $(viewerdir)/export
dist_viewer_export_DATA = \
    scripts/viewer/gpumem_report/export/__init__.py \
    scripts/viewer/gpumem_report/export/chrome.py \
    scripts/viewer/gpumem_report/export/flame.js \
    scripts/viewer/gpumem_report/export/html.py \
    scripts/viewer/gpumem_report/export/output.py \
    scripts/viewer/gpumem_report/export/page.css \
    scripts/viewer/gpumem_report/export/page.html \
    scripts/viewer/gpumem_report/export/page.js \
    scripts/viewer/gpumem_report/export/prometheus.py \
    scripts/viewer/gpumem_report/export/tables.js \
    scripts/viewer/gpumem_report/export/tables.py \
    scripts/viewer/gpumem_report/export/timeline.js

viewer_readdir = $(viewerdir)/read
dist_viewer_read_DATA = \
    scripts/viewer/gpumem_report/read/__init__.py \
    scripts/viewer/gpumem_report/read/elf.py \
    scripts/viewer/gpumem_report/read/files.py \
    scripts/viewer/gpumem_report/read/folders.py \
    scripts/viewer/gpumem_report/read/report.schema.json \
    scripts/viewer/gpumem_report/read/schema.py \
    scripts/viewer/gpumem_report/read/suppressions.py \
    scripts/viewer/gpumem_report/read/symbols.py

viewer_renderdir = $(viewerdir)/render
dist_viewer_render_DATA = \
    scripts/viewer/gpumem_report/render/__init__.py \
    scripts/viewer/gpumem_report/render/as_json.py \
    scripts/viewer/gpumem_report/render/job.py \
    scripts/viewer/gpumem_report/render/memory.py \
    scripts/viewer/gpumem_report/render/parts.py \
    scripts/viewer/gpumem_report/render/speed.py \
    scripts/viewer/gpumem_report/render/terminal.py \
    scripts/viewer/gpumem_report/render/verdicts.py

# Where other tools look for it.
dist_pkgdata_DATA = scripts/viewer/gpumem_report/read/report.schema.json

# Python caches bytecode beside the modules when it may.
uninstall-hook: uninstall-viewer
.PHONY: uninstall-viewer
uninstall-viewer:
	rm -rf '$(DESTDIR)$(viewerdir)'
	rmdir '$(DESTDIR)$(pkgdatadir)' 2>/dev/null || true
