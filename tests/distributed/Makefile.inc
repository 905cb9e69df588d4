## These programs are started by mpirun, from the script.
if HAVE_MPI
if HAVE_CHECK
check_PROGRAMS += tests/distributed/mpi-tests tests/distributed/lifecycle
check_PROGRAMS += tests/distributed/mpi-allocation-tests
TESTS += tests/distributed/mpi.sh
endif
endif
EXTRA_DIST += tests/distributed/environment.sh
EXTRA_DIST += tests/distributed/mpi.sh
EXTRA_DIST += tests/distributed/compare_weights.py

rank_test_support = $(libtarry_mpi_la_SOURCES)
rank_test_support += tests/support/assertions.c tests/support/engine.c
rank_test_support += tests/distributed/main.c tests/distributed/ranks.h

## It has its own copy of the library, which splits arrays into parts long before a gigabyte.
tests_distributed_mpi_tests_CFLAGS = $(AM_CFLAGS) -DPART_BYTES=262144
tests_distributed_mpi_tests_LDADD = $(test_libs) $(MPI_LIBS)
tests_distributed_mpi_tests_SOURCES = $(rank_test_support)
tests_distributed_mpi_tests_SOURCES += tests/distributed/array_test.c
tests_distributed_mpi_tests_SOURCES += tests/distributed/failure_test.c
tests_distributed_mpi_tests_SOURCES += tests/distributed/order_test.c
tests_distributed_mpi_tests_SOURCES += tests/distributed/pressure_test.c
tests_distributed_mpi_tests_SOURCES += tests/distributed/random_test.c
tests_distributed_mpi_tests_SOURCES += tests/distributed/tree_test.c
tests_distributed_mpi_tests_SOURCES += tests/distributed/vote_test.c

## Apart from the others, since the failing heap's lock would hide their races.
tests_distributed_mpi_allocation_tests_CFLAGS = $(AM_CFLAGS)
tests_distributed_mpi_allocation_tests_LDADD = $(test_libs) $(MPI_LIBS)
tests_distributed_mpi_allocation_tests_LDFLAGS = $(tests_faults_allocation_tests_LDFLAGS)
tests_distributed_mpi_allocation_tests_SOURCES = $(rank_test_support)
tests_distributed_mpi_allocation_tests_SOURCES += tests/distributed/allocation_test.c
tests_distributed_mpi_allocation_tests_SOURCES += tests/faults/failing_heap.c

tests_distributed_lifecycle_LDADD = $(mpi_program_libs)
tests_distributed_lifecycle_SOURCES = tests/distributed/lifecycle.c
