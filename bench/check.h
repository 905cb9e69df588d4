/* How a benchmark that uses Tarry answers an error. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include <tarry/tarry.h>

#include "bench/bench.h"

/* Ends the benchmark at Tarry's first error. */
static inline void check(tarry_error *error) {
    if (error)
        bench_fail(tarry_error_message(error));
}

#endif
