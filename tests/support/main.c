/* The main function of every test program. It runs the tests that registered themselves.
 *
 * A sanitizer that has found a race or a leak changes the exit status of the test's process, which
 * Check reports as an error of that test. */
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef TARRY_SANITIZE
/* Tests ask for more memory than exists, and start threads in a forked child. */
TARRY_API const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}

TARRY_API const char *__tsan_default_options(void) {
    return "allocator_may_return_null=1 die_after_fork=0 atexit_sleep_ms=0";
}

/* OpenBLAS's threads wait for one another by spinning, which the sanitizer cannot see. */
TARRY_API const char *__tsan_default_suppressions(void) {
    return "race:libopenblas\n";
}

TARRY_API const char *__ubsan_default_options(void) {
    return "print_stacktrace=1";
}
#endif

typedef struct file_suite {
    const char *file;
    Suite *suite;
    struct file_suite *next;
    char name[]; /* Check borrows it */
} file_suite;

static file_suite *suites;

static Suite *suite_of(const char *file) {
    file_suite **link = &suites;
    for (; *link; link = &(*link)->next) {
        if (strcmp((*link)->file, file) == 0)
            return (*link)->suite;
    }

    const char *name = basename(file);
    size_t length = strcspn(name, ".");
    file_suite *added = calloc(1, sizeof *added + length + 1);
    if (!added)
        abort();
    memcpy(added->name, name, length);
    added->file = file;
    added->suite = suite_create(added->name);
    *link = added;
    return added->suite;
}

void test_register(const TTest *test, int count) {
    if (count == 0)
        return;
    /* The limit only ends a hang, so it allows for a sanitizer on a busy machine. */
    setenv("CK_DEFAULT_TIMEOUT", "180", 0);
    TCase *test_case = tcase_create(test->name);
    tcase_add_loop_test(test_case, test, 0, count);
    suite_add_tcase(suite_of(test->file), test_case);
}

int main(void) {
    SRunner *runner = srunner_create(NULL);
    for (const file_suite *each = suites; each; each = each->next)
        srunner_add_suite(runner, each->suite);
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);

    if (run == 0) {
        (void)fputs("No test ran. The suites are:\n", stderr);
        for (const file_suite *each = suites; each; each = each->next)
            (void)fprintf(stderr, "  %s\n", each->name);
    }
    return run > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
