/* What ops need of a generator of random streams. */
#ifndef TARRY_CORE_GENERATOR_H
#define TARRY_CORE_GENERATOR_H

#include <tarry/random.h>

/* Fails for a generator that was inherited through a fork. */
tarry_error *tarry__generator_check(const tarry_generator *generator);

/* Advances the generator, and gives its seed and the count that it was at. */
void tarry__generator_draw(tarry_generator *generator, int64_t seed_and_count[2]);

#endif
