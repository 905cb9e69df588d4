## The sanitizer builds leave the docs out, to stay short.
if !SANITIZE
TESTS += tests/docs/docs.sh
endif
AM_TESTS_ENVIRONMENT += export MPI_CFLAGS='$(MPI_CFLAGS)' MPI_LIBS='$(MPI_LIBS)' \
    ONNX_SCHEMA='$(ONNX_SCHEMA)';
EXTRA_DIST += tests/docs/docs.sh
EXTRA_DIST += tests/docs/extract.py
EXTRA_DIST += tests/docs/fragment.c.in
EXTRA_DIST += tests/docs/pages.py
EXTRA_DIST += tests/docs/references.py
EXTRA_DIST += tests/bindings/python/test_docs.py

## The op reference is committed, so that it can be read without a build.
EXTRA_DIST += scripts/op_reference.py
.PHONY: op-reference
op-reference: built-sources
	$(MAKE) $(AM_MAKEFLAGS) cli/tarry$(EXEEXT)
	cli/tarry ops --json | python3 $(srcdir)/scripts/op_reference.py include/tarry/ops.h >$@.tmp
	mv $@.tmp $(srcdir)/docs/op-reference.md
