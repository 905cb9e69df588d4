/* Generators for the random ops. A generator is a seed and a counter. Each op takes the next count
 * at its call, so its bits depend on neither the workers nor other work.
 *
 * In a forked child, an op refuses an inherited generator with TARRY_ERR_FORKED. */
#ifndef TARRY_RANDOM_H
#define TARRY_RANDOM_H

#include <tarry/error.h>

typedef struct tarry_generator tarry_generator;

TARRY_API tarry_error *tarry_generator_create(uint64_t seed, tarry_generator **out);
TARRY_API tarry_generator *tarry_generator_retain(tarry_generator *generator);
TARRY_API void tarry_generator_release(tarry_generator *generator);

#endif
