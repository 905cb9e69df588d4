/* A formula: a straight run of elementwise work on floats and bools, for which one loop can be
 * emitted. It holds no size, address or value, so it is also that loop's key in the cache. */
#ifndef TARRY_KERNELS_EMIT_FORMULA_H
#define TARRY_KERNELS_EMIT_FORMULA_H

#include <stdalign.h>

#include "ndarray/kernels/micro/map/functions.h"

#define TARRY__MAX_TERMS 128

/* Each of the first three has a port, and they take the ports in order. */
typedef enum {
    TARRY__TERM_LOAD,  /* the elements of dense rows */
    TARRY__TERM_SPLAT, /* one element for each row */
    TARRY__TERM_STORE, /* into dense rows */
    TARRY__TERM_CAST,
    TARRY__TERM_APPLY
} tarry__term_kind;

/* Fields that a kind does not use are zero. */
typedef struct {
    uint8_t kind;
    uint8_t dtype; /* of its value */
    uint8_t function;
    uint8_t operand_count;
    uint8_t operands[4]; /* earlier terms */
} tarry__term;

typedef struct {
    uint16_t vector_bytes; /* 32 for AVX2, and 64 for AVX-512 */
    uint16_t lane_bytes;   /* 4 if it computes in float32, and 8 in float64 */
    uint32_t count;
    tarry__term terms[TARRY__MAX_TERMS];
} tarry__formula;

/* Sets of lane sizes. */
enum {
    TARRY__NARROW_LANES = 4,
    TARRY__WIDE_LANES = 8,
    TARRY__ANY_LANES = TARRY__NARROW_LANES | TARRY__WIDE_LANES
};

/* These give the lane sizes of the formulas that may have such a term, or 0. The dtype of a
 * function is that of its last operand. */
unsigned tarry__lanes_to_hold(tarry_dtype dtype);
unsigned tarry__lanes_to_cast(tarry_dtype to, tarry_dtype from);
unsigned tarry__lanes_to_apply(tarry__function function, tarry_dtype dtype);

/* The vector size of the kernel table in use, or 0 if nothing can be emitted for it. */
unsigned tarry__emitted_vector_bytes(void);

typedef struct {
    char *data;
    int64_t row_bytes; /* from one row to the next */
} tarry__port;

#define TARRY__FRAME_SLOTS 128

/* An emitted loop's arguments, and room for the vectors that its registers do not hold. */
typedef struct {
    tarry__port ports[TARRY__MAX_TERMS];
    alignas(64) char slots[TARRY__FRAME_SLOTS][64];
} tarry__frame;

/* Both counts are positive. The loop spoils the frame. What it stores is apart from each other
 * port, or exactly on one that is loaded, and then the load sees the old elements. */
typedef void (*tarry__emitted_fn)(tarry__frame *frame, int64_t rows, int64_t columns);

#endif
