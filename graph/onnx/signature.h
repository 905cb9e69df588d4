/* The types that each op takes and gives. */
#ifndef TARRY_GRAPH_ONNX_SIGNATURE_H
#define TARRY_GRAPH_ONNX_SIGNATURE_H

#include <stdint.h>

/* A bit for each element type. */
typedef uint32_t tarry__onnx_elements;

enum {
    TARRY__MAX_VARIABLES = 4
};

typedef struct {
    const char *op;

    /* A letter for each input, then '>' and one for each output. The last of either stands for any
     * further ones. Those from 'a' on are variables, and each has one type within a node. The fixed
     * types are B for bool, U for uint8, I for int32, L for int64 and F for float32. A '[' makes
     * the next a sequence. */
    const char *letters;
    tarry__onnx_elements variables[TARRY__MAX_VARIABLES];

    /* The last output has the type that this attribute names or holds. If neither that nor an input
     * tells, it has the type of the letter `otherwise`. */
    const char *attribute;
    char otherwise;

    int8_t before; /* if not 0, the row holds only for opsets before this */
} tarry__onnx_signature;

/* NULL for the ops that infer.c has rules for. A row allows the types that any of its opsets do. */
const tarry__onnx_signature *tarry__onnx_signature_find(const char *op, int64_t opset);

#endif
