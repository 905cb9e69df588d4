/* Runs a float32 kernel on rows of float16 or bfloat16, a few at a time, so that their wide form
 * never leaves the cache. */
#ifndef TARRY_KERNELS_REDUCE_WIDENED_ROWS_H
#define TARRY_KERNELS_REDUCE_WIDENED_ROWS_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Replaces `count` dense rows with their results, on one thread. Gives false when out of memory. */
typedef bool (*tarry__rows_fn)(const void *data, float *rows, int64_t count);

/* Whether a view is of such a dtype and dense, with rows of `length` that are short enough. */
bool tarry__can_widen_rows(const tarry__view *from, int64_t length);

/* `to` has the dtype and layout of `from`, and is the same memory or apart from it. Gives false
 * when out of memory. */
bool tarry__widen_rows(const tarry__team *team, void *to, const tarry__view *from, int64_t length,
                       tarry__rows_fn fn, const void *data);

#endif
