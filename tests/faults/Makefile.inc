test_programs += tests/faults/fault-tests
tests_faults_fault_tests_LDADD = $(test_libs)
tests_faults_fault_tests_SOURCES = $(test_support)
tests_faults_fault_tests_SOURCES += tests/faults/chain_test.c
tests_faults_fault_tests_SOURCES += tests/faults/exit_test.c
tests_faults_fault_tests_SOURCES += tests/faults/fixtures.c
tests_faults_fault_tests_SOURCES += tests/faults/fixtures.h
tests_faults_fault_tests_SOURCES += tests/faults/floats_test.c
tests_faults_fault_tests_SOURCES += tests/faults/footprint_test.c
tests_faults_fault_tests_SOURCES += tests/faults/fork_test.c
tests_faults_fault_tests_SOURCES += tests/faults/hazard_test.c
tests_faults_fault_tests_SOURCES += tests/faults/interrupt_test.c
tests_faults_fault_tests_SOURCES += tests/faults/limit_test.c
tests_faults_fault_tests_SOURCES += tests/faults/pool_test.c
tests_faults_fault_tests_SOURCES += tests/faults/pressure_test.c
tests_faults_fault_tests_SOURCES += tests/faults/shortage_test.c
tests_faults_fault_tests_SOURCES += tests/faults/stdio_test.c

## The linker sends this program's allocations through failing_heap.c.
test_programs += tests/faults/allocation-tests
tests_faults_allocation_tests_LDADD = $(test_libs)
tests_faults_allocation_tests_LDFLAGS = $(AM_LDFLAGS) \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free \
    -Wl,--wrap=open_memstream,--wrap=tarry__allocator_allocate,--wrap=tarry__allocator_free \
    -Wl,--wrap=tss_set
tests_faults_allocation_tests_SOURCES = $(test_support)
tests_faults_allocation_tests_SOURCES += tests/faults/allocation_test.c
tests_faults_allocation_tests_SOURCES += tests/faults/failing_heap.c
tests_faults_allocation_tests_SOURCES += tests/faults/failing_heap.h
