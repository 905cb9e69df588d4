/* Converting from and to the narrow types of proto/element.h, within a node's function. Like a
 * typed wrapper, each gives NULL after an error in the scope, and may be given that. */
#ifndef TARRY_GRAPH_ONNX_OPS_NARROW_H
#define TARRY_GRAPH_ONNX_OPS_NARROW_H

#include "graph/onnx/ops/evaluate.h"

typedef enum {
    TARRY__ROUND_UP,
    TARRY__ROUND_DOWN,
    TARRY__ROUND_NEAREST
} tarry__round_mode;

/* What to convert to, with the meaning of Cast's attributes. */
typedef struct {
    int element;
    bool saturates;               /* bears only on floats of 8 bits */
    tarry__round_mode round_mode; /* bears only on float8e8m0 */
} tarry__encoding;

/* The values of a narrow float, in float32. An array of any other type has its values already, and
 * is given as it is. */
tarry_array *tarry__eval_decode(tarry__eval *eval, tarry_array *x, int element);

/* Casts values of any real dtype to any element type. A narrow float is rounded once, and ties go
 * to even. A narrow integer is truncated and keeps its low bits, so to saturate, clip first. */
tarry_array *tarry__eval_encode(tarry__eval *eval, tarry_array *x, tarry__encoding to);

/* For a lowering: the value that an input decodes to. */
tarry__graph_value *tarry__lowering_decode(tarry__lowering *self, size_t input);

#endif
