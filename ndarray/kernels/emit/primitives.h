/* A formula as primitives, each of which is about one vector instruction.
 *
 * Every value fills the formula's lanes. A narrower float is held widened, and a bool as a mask
 * with all of a lane's bits set or none. A packed value has lanes of half the size. */
#ifndef TARRY_KERNELS_EMIT_PRIMITIVES_H
#define TARRY_KERNELS_EMIT_PRIMITIVES_H

#include "ndarray/kernels/emit/formula.h"

/* The longest term, a cast to bfloat16, takes 8. All terms share fewer than 16 constants. */
#define TARRY__MAX_PRIMITIVES (8 * TARRY__MAX_TERMS + 16)

typedef enum {
    /* No operand. A load of small elements puts each in the low bytes of a lane, unless it is
     * packed. What the other bytes hold is zero only if the element is. */
    TARRY__DO_CONSTANT,
    TARRY__DO_SPLAT,
    TARRY__DO_LOAD,
    /* One operand. */
    TARRY__DO_STORE,
    TARRY__DO_WIDEN,
    TARRY__DO_NARROW,
    TARRY__DO_SHIFT_UP, /* 32-bit lanes, by 16 */
    TARRY__DO_SHIFT_DOWN,
    TARRY__DO_ROOT,
    TARRY__DO_ROUND,
    /* Two operands. Of two NaNs, arithmetic gives the first, and the two extremes the second. */
    TARRY__DO_ADD,
    TARRY__DO_SUBTRACT,
    TARRY__DO_MULTIPLY,
    TARRY__DO_DIVIDE,
    TARRY__DO_LARGER,
    TARRY__DO_SMALLER,
    TARRY__DO_AND,
    TARRY__DO_AND_NOT, /* the first is inverted */
    TARRY__DO_OR,
    TARRY__DO_XOR,
    TARRY__DO_ADD_BITS, /* 32-bit lanes */
    TARRY__DO_COMPARE,
    /* A mask, what its set lanes take, and what the others take. */
    TARRY__DO_SELECT
} tarry__action;

typedef struct {
    uint8_t action;
    uint8_t detail; /* an element's size in memory, or the immediate of a comparison or rounding */
    uint8_t port;
    bool is_packed;    /* in a load or a store */
    bool is_invariant; /* along a row */
    bool is_live;      /* a store depends on it */
    uint16_t operands[3];
    uint16_t last_use;
    uint16_t home; /* a register, or TARRY__FIRST_SLOT and more for a slot of the frame */
    uint64_t bits; /* of a constant: the eight bytes that it repeats */
} tarry__primitive;

#define TARRY__FIRST_SLOT 32

typedef struct {
    size_t count, port_count;
    tarry__primitive at[TARRY__MAX_PRIMITIVES];
} tarry__primitives;

static inline size_t tarry__action_arity(tarry__action action) {
    return (size_t)(action >= TARRY__DO_STORE) + (action >= TARRY__DO_ADD) +
           (action == TARRY__DO_SELECT);
}

/* Fills in all but `is_live`, `last_use` and `home`. The stores come last. */
void tarry__primitives_expand(tarry__primitives *primitives, const tarry__formula *formula);

#endif
