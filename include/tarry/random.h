/* Generators for the random ops. A generator is a seed and a counter. Each op takes the next count
 * at its call, so its bits depend on neither the workers nor other work.
 *
 * In a forked child, an inherited generator would repeat its parent's numbers. So ops, and reading
 * its state, fail with TARRY_ERR_FORKED until the child has set its state. */
#ifndef TARRY_RANDOM_H
#define TARRY_RANDOM_H

#include <tarry/error.h>

typedef struct tarry_generator tarry_generator;

TARRY_API tarry_error *tarry_generator_create(uint64_t seed, tarry_generator **out);
TARRY_API tarry_generator *tarry_generator_retain(tarry_generator *generator);
TARRY_API void tarry_generator_release(tarry_generator *generator);

/* The state is the seed and the number of ops that have drawn, and it decides all later draws. Each
 * call takes effect at once and as a whole, and changes no op that was called before it. */
TARRY_API tarry_error *tarry_generator_get_state(tarry_generator *generator, uint64_t *seed,
                                                 uint64_t *count);
TARRY_API tarry_error *tarry_generator_set_state(tarry_generator *generator, uint64_t seed,
                                                 uint64_t count);

#endif
