/* A gradient that is zero outside some rows of a chunk, as that of a lookup is, and batches of such
 * gradients that wait to be summed. Each function leaves any error in the scope. */
#ifndef TARRY_AUTOGRAD_CORE_ROWS_H
#define TARRY_AUTOGRAD_CORE_ROWS_H

#include "autograd/core/entry.h"
#include "engine/base/growable.h"

/* Stands for `table[indices...] += values`, and borrows its arrays. */
typedef struct {
    tarry__layout table; /* a view of the chunk */
    size_t count;        /* of the leading axes that have indices; at least 1 */
    tarry_array *indices[TARRY_MAX_NDIM];
    tarry_array *values; /* in the shape of what the indices select */
} tarry__rows;

/* The same gradient, on a table that has one place on each axis along which it was broadcast. */
void tarry__rows_collapse(tarry_scope *scope, tarry__rows *rows);

/* The gradient of a dense operand that is not empty, as rows of the whole chunk. */
tarry__rows tarry__rows_of_dense(tarry_scope *scope, const tarry__tape_operand *operand,
                                 tarry_array *gradient);

/* `table` has the shape of theirs. */
void tarry__rows_add_into(tarry_scope *scope, tarry_array *table, const tarry__rows *rows);

/* One number for each row that the indices select in an array of this shape. It is the same for
 * repeats however they are spelled. */
tarry_array *tarry__number_rows(tarry_scope *scope, const int64_t *shape,
                                tarry_array *const *indices, size_t count);

/* The rows that have been put aside for one table. */
typedef struct {
    tarry__link link;
    tarry__layout table;
    size_t count;
    tarry__growable numbers, values; /* of retained arrays, one for each gradient */
} tarry__row_batch;

/* Puts the rows in the list's batch for their table. Tells how many batches it went past. */
size_t tarry__row_batches_add(tarry_scope *scope, tarry__list *batches, const tarry__rows *rows);

/* The batch as one gradient, summed in float64. All repeats of a row but one have zeros. */
tarry__rows tarry__row_batch_sum(tarry_scope *scope, const tarry__row_batch *batch);

void tarry__row_batches_free(tarry__list batches);

#endif
