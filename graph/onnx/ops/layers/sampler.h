/* Reading images between their elements, by gathers. The channels of a place are one row of a
 * table, so they are last in every result. */
#ifndef TARRY_GRAPH_ONNX_OPS_LAYERS_SAMPLER_H
#define TARRY_GRAPH_ONNX_OPS_LAYERS_SAMPLER_H

#include "graph/onnx/ops/evaluate.h"

/* What lies past the edges. A mirror stands on the outer elements, or just beyond them. */
typedef enum {
    TARRY__EDGE_ZEROS,
    TARRY__EDGE_BORDER,
    TARRY__EDGE_MIRROR_BEYOND,
    TARRY__EDGE_MIRROR_ON
} tarry__edge;

typedef struct {
    tarry__eval *eval;
    const tarry_array *x; /* a batch, channels and some spatial axes, none of which is empty */
    tarry_array *table;   /* from tarry__sampler_table */
    tarry_array *items;   /* of the batch, for each position */
    int taps;             /* along each axis: 1 for the nearest, 2 for linear and 4 for cubic */
    tarry__edge edge;
    bool takes_largest; /* of the weighted taps, and not their sum */
} tarry__sampler;

/* Fails unless x is such images. */
tarry_error *tarry__sampler_check(const tarry_array *x, int taps);

/* A row for each place of each image, and then one of zeros. */
tarry_array *tarry__sampler_table(tarry__eval *eval, tarry_array *x);

/* Takes floats for each spatial axis, which broadcast with the items. */
tarry_array *tarry__sample(const tarry__sampler *self, tarry_array *const *positions);

/* As int64, with negative ones moved out of range, since ops would count them from the end. */
tarry_array *tarry__eval_indices(tarry__eval *eval, tarry_array *indices, int64_t length);

/* x * scale + shift */
static inline tarry_array *tarry__eval_affine(tarry__eval *eval, tarry_array *x, double scale,
                                              double shift) {
    return tarry_op_add(eval->scope, tarry__eval_scale(eval, x, scale),
                        tarry__eval_real(eval, shift, x));
}

static inline tarry_array *tarry__eval_between(tarry__eval *eval, tarry_array *x, double low,
                                               double high) {
    return tarry_op_clip(eval->scope, x, tarry__eval_real(eval, low, x),
                         tarry__eval_real(eval, high, x));
}

#endif
