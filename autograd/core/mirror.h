/* A mirror is an array with an element for each of a chunk's, such as its gradient or its tangent.
 * It is on the chunk's device. It has any shape, and its elements in row-major order are the
 * chunk's. A chunk of complex numbers is also one of their parts, and its mirror may be either.
 * Each function leaves any error in the scope. */
#ifndef TARRY_AUTOGRAD_CORE_MIRROR_H
#define TARRY_AUTOGRAD_CORE_MIRROR_H

#include "autograd/core/entry.h"

static inline bool tarry__tape_operand_is_whole(const tarry__tape_operand *operand) {
    return tarry__view_size(&operand->view) == operand->chunk_size &&
           tarry__view_is_dense(&operand->view);
}

/* Whether a mirror of the array's chunk in that dtype can stand for the array. */
static inline bool tarry__mirror_serves(tarry_dtype dtype, const tarry_array *array) {
    const size_t pair = tarry__dtype_size(tarry__complex_dtype(dtype));
    return dtype == array->dtype || (tarry__real_dtype(dtype) == tarry__real_dtype(array->dtype) &&
                                     array->chunk->variable.bytes % pair == 0);
}

/* The mirror, which may be NULL, as complex numbers or as their parts, whichever the dtype has. It
 * is a view if the mirror is dense and fills its own chunk. */
tarry_array *tarry__mirror_as(tarry_scope *scope, tarry_array *mirror, tarry_dtype dtype);

/* The operand's part of a mirror. It is a view in the same case. */
tarry_array *tarry__mirror_part(tarry_scope *scope, tarry_array *mirror,
                                const tarry__tape_operand *operand);

/* A dense mirror in the operand's dtype, whose part has the value, moved, broadcast and cast. It is
 * `value` itself where that will do, if `is_own` promises that nothing else uses it. */
tarry_array *tarry__mirror_create(tarry_scope *scope, tarry_array *value,
                                  const tarry__tape_operand *operand, bool is_own);

/* A reference to a new, dense array with the values of a mirror's part, for a user. */
tarry_array *tarry__mirror_hand_out(tarry_scope *scope, tarry_array *part);

#endif
