/* The benchmark of a training step. */
#ifndef BENCH_TENSOR_TRAINING_H
#define BENCH_TENSOR_TRAINING_H

#include <tarry/tarry.h>

/* Prints "training:BATCH_SIZE/VARIANT" lines. Its memory figures are the whole process's, so no
 * other work should come before it. */
void measure_training(tarry_engine *engine, int64_t batch_size);

#endif
