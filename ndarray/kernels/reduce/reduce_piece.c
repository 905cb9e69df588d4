/* Gathers leaves, hands them to the kernels, and merges their partials. */
#include "ndarray/kernels/reduce/reduce_piece.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/map/copy.h"

static int64_t bytes_of(int64_t count, tarry_dtype dtype) {
    return count * (int64_t)tarry__dtype_size(dtype);
}

/* Casts a run of the input to the element dtype, and on to the accumulator's. */
static void gather_run(const tarry__reduce_job *job, char *to, const char *from, int64_t stride,
                       int64_t count) {
    tarry_dtype input = job->input->dtype;
    tarry_dtype element = job->reduction->element;
    tarry_dtype accumulator = job->order.accumulator_dtype;
    bool wide_integer = element == TARRY_I64 && tarry__dtype_kind(input) != TARRY__KIND_FLOAT;
    if (element == input || element == accumulator || wide_integer) {
        tarry__cast_run(to, accumulator, 1, from, input, stride, count);
        return;
    }
    _Alignas(64) char elements[2048];
    int64_t room = (int64_t)(sizeof elements / tarry__dtype_size(element));
    for (int64_t done = 0; done < count; done += room) {
        int64_t step = count - done < room ? count - done : room;
        tarry__cast_run(elements, element, 1, from + bytes_of(done * stride, input), input, stride,
                        step);
        tarry__cast_run(to + bytes_of(done, accumulator), accumulator, 1, elements, element, 1,
                        step);
    }
}

/* Copies terms whose columns lie `stride` apart, and points them at the copy. */
static void gather_terms(const tarry__reduce_job *job, tarry__reduce_terms *terms, int64_t stride,
                         char *to) {
    const char *from = terms->data;
    if (terms->stride == terms->columns * stride) {
        gather_run(job, to, from, stride, terms->rows * terms->columns);
    } else if (job->reduction->element == job->input->dtype) {
        tarry__patch_copy(&(tarry__patch){to, terms->columns, 1, job->order.accumulator_dtype},
                          &(tarry__patch){(char *)from, terms->stride, stride, job->input->dtype},
                          terms->rows, terms->columns);
    } else {
        for (int64_t row = 0; row < terms->rows; row++)
            gather_run(job, to + bytes_of(row * terms->columns, job->order.accumulator_dtype),
                       from + bytes_of(row * terms->stride, job->input->dtype), stride,
                       terms->columns);
    }
    terms->data = to;
    terms->stride = terms->columns;
}

/* Reduces dense rows with few columns as fewer and longer ones, and then folds their partials. */
static void reduce_abreast(const tarry__reduce_job *job, tarry__reduce_space *space, char *partials,
                           const tarry__reduce_terms *terms) {
    const tarry__reduce_order *order = &job->order;
    int64_t abreast = order->abreast;
    while (abreast > terms->rows)
        abreast /= 2;
    const int64_t columns = terms->columns, width = abreast * columns;
    const int64_t rows = terms->rows / abreast, rest = terms->rows % abreast * columns;
    tarry__reduce_terms wide = {terms->data, rows, width, width, 0, terms->centers};
    order->kernel->columns(partials, &wide);
    if (rest > 0) {
        const tarry_dtype dtype = order->gathers ? order->accumulator_dtype : job->input->dtype;
        const char *last = (const char *)terms->data + bytes_of(rows * width, dtype);
        wide = (tarry__reduce_terms){last, 1, rest, width, rows, terms->centers};
        order->kernel->columns(space->last_row, &wide);
        order->kernel->merge(partials, space->last_row, rest);
    }
    for (int64_t row = 0; order->ranked && row < abreast; row++) {
        tarry__ranked *ranked = (tarry__ranked *)partials + row * columns;
        for (int64_t column = 0; column < columns; column++)
            ranked[column].place = terms->first_place + ranked[column].place * abreast + row;
    }
    for (int64_t half = width / 2; half >= columns; half /= 2)
        order->kernel->merge(partials, partials + half * order->partial_size, half);
}

static void reduce_terms(const tarry__reduce_job *job, tarry__reduce_space *space, char *partials,
                         tarry__reduce_terms terms) {
    const tarry__reduce_order *order = &job->order;
    if (order->gathers)
        gather_terms(job, &terms, (order->by_rows ? &order->reduced : &order->kept)->axes[0].stride,
                     space->gathered);
    if (order->abreast > 1)
        reduce_abreast(job, space, partials, &terms);
    else
        (order->by_rows ? order->kernel->rows : order->kernel->columns)(partials, &terms);
}

static void reduce_leaf(const tarry__reduce_job *job, tarry__reduce_space *space,
                        const tarry__reduce_run *tile, int64_t index, char *partials) {
    const tarry__reduce_order *order = &job->order;
    tarry__reduce_run leaf = tarry__find_run(&order->reduced, index);
    const int64_t width = order->kept.cut ? order->kept.axes[0].length : tile->length;
    int64_t offset = order->origin + tile->offset + leaf.offset;
    for (int64_t done = 0; done < tile->length; done += width) {
        tarry__reduce_terms terms = {
            .data = tarry__view_at(job->input, offset),
            .rows = order->by_rows ? width : leaf.length,
            .columns = order->by_rows ? leaf.length : width,
            .stride = (order->by_rows ? &order->kept : &order->reduced)->axes[0].stride,
            .first_place = leaf.first_place,
            .centers = space->centers + bytes_of(done, order->accumulator_dtype),
        };
        reduce_terms(job, space, partials + done * order->partial_size, terms);
        offset += order->kept.axes[order->kept.cut].stride;
    }
}

void tarry__gather_centers(const tarry__reduce_job *job, const tarry__reduce_run *tile, char *to) {
    tarry_dtype dtype = job->order.accumulator_dtype;
    const char *centers = job->reduction->centers;
    if (!centers)
        return;
    tarry__cast_run(to, dtype, 1, centers + bytes_of(tile->result_offset, dtype), dtype,
                    job->order.kept.axes[0].result_stride, tile->length);
    const int64_t size = bytes_of(tile->length, dtype);
    for (int64_t rows = 1; rows < job->order.abreast; rows *= 2)
        memcpy(to + rows * size, to, (size_t)(rows * size));
}

/* One true element settles any, and one false element all. A product of floats that is zero or not
 * finite never becomes normal, and is computed again whatever it then is. */
static bool settles(tarry__reduce_kind kind, const char *partial) {
    if (kind != TARRY__REDUCE_PRODUCT)
        return (*partial != 0) == (kind == TARRY__REDUCE_MAX);
    const double product = tarry__load_float(partial, TARRY_F64);
    return product == 0 || !isfinite(product);
}

/* A leaf that is left out gets a partial that settles too, so no result changes. */
static void reduce_leaf_unless_settled(const tarry__reduce_job *job, tarry__reduce_space *space,
                                       const tarry__reduce_run *tile, int64_t index,
                                       char *partial) {
    const tarry__reduce_kind kind = job->reduction->kind;
    if (atomic_load_explicit(job->is_settled, memory_order_relaxed)) {
        memset(partial, kind == TARRY__REDUCE_MAX, (size_t)job->order.partial_size);
        return;
    }
    reduce_leaf(job, space, tile, index, partial);
    if (settles(kind, partial))
        atomic_store_explicit(job->is_settled, true, memory_order_relaxed);
}

bool tarry__reduce_may_settle(const tarry__reduction *reduction, const tarry__reduce_order *order) {
    if (order->kept.runs * order->kept.run_length != 1 || order->ranked)
        return false;
    return reduction->kind == TARRY__REDUCE_PRODUCT
               ? order->accumulator_dtype == TARRY_F64
               : reduction->element == TARRY_BOOL && order->accumulator_dtype == TARRY_U8;
}

/* The tree counts in binary: it holds one finished branch
 * for each set bit in the number of leaves so far. */
void tarry__reduce_piece(const tarry__reduce_job *job, tarry__reduce_space *space,
                         const tarry__reduce_run *tile, int64_t piece) {
    const tarry__reduce_order *order = &job->order;
    tarry__gather_centers(job, tile, space->centers);
    int64_t first = piece * order->leaves_per_piece;
    size_t depth = 0;
    for (int64_t done = 0; done < order->leaves_per_piece && first + done < order->reduced.runs;
         done++) {
        (job->is_settled ? reduce_leaf_unless_settled : reduce_leaf)(job, space, tile, first + done,
                                                                     space->tree[depth++]);
        for (int64_t carry = done; carry & 1; carry >>= 1, depth--)
            job->order.kernel->merge(space->tree[depth - 2], space->tree[depth - 1], tile->length);
    }
    for (; depth > 1; depth--)
        job->order.kernel->merge(space->tree[depth - 2], space->tree[depth - 1], tile->length);
}
