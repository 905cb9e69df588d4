## One Check program for each folder. They link to the library's objects, so they can call its
## internal functions.
test_support = tests/support/test.h
test_support += tests/support/assertions.c
test_support += tests/support/engine.c
test_support += tests/support/engine.h
test_support += tests/support/fork.c
test_support += tests/support/main.c
test_support += tests/support/complex_parts.h
test_support += tests/support/plain_files.h
test_support += tests/support/scratch.c
test_support += tests/support/scratch.h
test_libs = libinternal.la $(dependency_libs) $(CHECK_LIBS) $(JEMALLOC_PROGRAM_LIBS)

test_programs =
include tests/engine/Makefile.inc
include tests/ndarray/Makefile.inc
include tests/ndarray/trees/Makefile.inc
include tests/ndarray/kernels/Makefile.inc
include tests/ndarray/ops/Makefile.inc
include tests/faults/Makefile.inc
include tests/ndarray/formats/Makefile.inc
include tests/graph/onnx/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/stress/Makefile.inc
include tests/spin/Makefile.inc
include tests/networks/Makefile.inc
include tests/autograd/Makefile.inc
include tests/graph/Makefile.inc
include tests/distributed/Makefile.inc
include tests/cuda/Makefile.inc
include tests/install/Makefile.inc

LOG_COMPILER = $(top_srcdir)/tests/support/run
AM_TESTS_ENVIRONMENT = export CC='$(CC)' MAKE='$(MAKE_COMMAND)' VERSION='$(PACKAGE_VERSION)' \
    SANITIZER='$(SANITIZER)' BINDIR='$(bindir)' LIBDIR='$(libdir)' INCLUDEDIR='$(includedir)' \
    PKGCONFIGDIR='$(pkgconfigdir)' MPIRUN='$(MPIRUN)' HAVE_MPI='$(have_mpi)' \
    HAVE_CUDA='$(have_cuda)' MPI_CFLAGS='$(MPI_CFLAGS)'; $(cuda_test_environment)
EXTRA_DIST += tests/support/harness.sh
EXTRA_DIST += tests/support/run
EXTRA_DIST += tests/support/tap.sh

## It adds to the environment.
include tests/docs/Makefile.inc

tests_support_faults_SOURCES = $(test_support) tests/support/faults.c
tests_support_faults_LDADD = $(test_libs)

if HAVE_CHECK
check_PROGRAMS += $(test_programs) tests/support/faults
TESTS += $(test_programs) tests/support/harness.sh
else
check-local:
	@echo 'The tests need Check (package check). Install it and run configure again.' >&2; exit 1
endif
