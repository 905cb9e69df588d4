## The command uses only the public headers, and links to the shared library.
bin_PROGRAMS = cli/tarry
cli_tarry_LDFLAGS =
cli_tarry_LDADD = $(LDADD) $(JANSSON_LIBS)
cli_tarry_SOURCES = cli/command.h
cli_tarry_SOURCES += cli/convert.c
cli_tarry_SOURCES += cli/convert.h
cli_tarry_SOURCES += cli/escape.c
cli_tarry_SOURCES += cli/escape.h
cli_tarry_SOURCES += cli/info.c
cli_tarry_SOURCES += cli/info.h
cli_tarry_SOURCES += cli/main.c
cli_tarry_SOURCES += cli/ops.c
cli_tarry_SOURCES += cli/ops.h
cli_tarry_SOURCES += cli/profile.c
cli_tarry_SOURCES += cli/profile.h
cli_tarry_SOURCES += cli/progress.c
cli_tarry_SOURCES += cli/progress.h
cli_tarry_SOURCES += cli/recode.c
cli_tarry_SOURCES += cli/recode.h
cli_tarry_SOURCES += cli/recode_tree.c
cli_tarry_SOURCES += cli/recode_tree.h
cli_tarry_SOURCES += cli/run.c
cli_tarry_SOURCES += cli/run.h
cli_tarry_SOURCES += cli/show.c
cli_tarry_SOURCES += cli/show.h
TESTS += tests/cli/cli.sh
EXTRA_DIST += tests/cli/cli.sh
if HAVE_ONNX
TESTS += tests/cli/models.sh
endif
EXTRA_DIST += tests/cli/models.sh
EXTRA_DIST += tests/cli/models.py
EXTRA_DIST += tests/cli/common.sh
