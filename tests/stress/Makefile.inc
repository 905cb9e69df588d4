test_programs += tests/stress/stress-tests
tests_stress_stress_tests_LDADD = $(test_libs)
tests_stress_stress_tests_SOURCES = $(test_support)
tests_stress_stress_tests_SOURCES += tests/stress/calls.c
tests_stress_stress_tests_SOURCES += tests/stress/choose.c
tests_stress_stress_tests_SOURCES += tests/stress/order.c
tests_stress_stress_tests_SOURCES += tests/stress/replay.c
tests_stress_stress_tests_SOURCES += tests/stress/step.c
tests_stress_stress_tests_SOURCES += tests/stress/stress_test.c
tests_stress_stress_tests_SOURCES += tests/stress/tasks.c
tests_stress_stress_tests_SOURCES += tests/stress/program.h

## order.c looks on at these functions.
tests_stress_stress_tests_LDFLAGS = $(AM_LDFLAGS) \
    -Wl,--wrap=tarry__admit,--wrap=tarry__run_inline,--wrap=tarry__claim_end \
    -Wl,--wrap=tarry__run_jointly,--wrap=tarry__backlog_add \
    -Wl,--wrap=tarry__push_if

EXTRA_DIST += tests/stress/soak.sh
CLEANFILES += tests/stress/soak.log

.PHONY: soak
soak: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/stress/stress-tests
	@SANITIZER='$(SANITIZER)' $(top_srcdir)/tests/stress/soak.sh $(LOG_COMPILER) \
	    tests/stress/stress-tests
