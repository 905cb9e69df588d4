/* Runs a program in one pass over memory. Between steps, values live in registers, or in tiles that
 * fit the cache. */
#ifndef TARRY_KERNELS_MAP_PROGRAM_H
#define TARRY_KERNELS_MAP_PROGRAM_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/emit/code_cache.h"
#include "ndarray/kernels/map/step.h"

/* With no `code`, nothing is emitted. It never fails, and takes about 100 KiB of stack. */
void tarry__program_run(const tarry__team *team, tarry__code_cache *code, const tarry__step *steps,
                        size_t count);

#endif
