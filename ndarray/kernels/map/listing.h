/* A listing: a program as instructions on numbered values, with every cast spelt out.
 *
 * Each value is made once. A view is listed once, however many steps name it, and gets at most one
 * value stored in it. That is made after the last use of what the view held before. */
#ifndef TARRY_KERNELS_MAP_LISTING_H
#define TARRY_KERNELS_MAP_LISTING_H

#include "ndarray/kernels/map/step.h"

#define TARRY__MAX_LISTED_VIEWS ((TARRY__MAX_OPERANDS + 1) * TARRY__MAX_STEPS)

/* A step has one for each operand, and its result as computed, as rounded and as stored. */
#define TARRY__MAX_VALUES ((TARRY__MAX_OPERANDS + 3) * TARRY__MAX_STEPS)

/* In place of the number of a view, a value or a term. */
#define TARRY__UNLISTED UINT8_MAX

/* An input is what a view held at the start, cast to the value's dtype. Any other value with a view
 * is stored there, and has its dtype. */
typedef struct {
    uint8_t dtype, view;
    uint8_t last_use; /* the last instruction that makes or uses it */
    bool is_input, saturates;
} tarry__listed_value;

typedef struct {
    const tarry__loop *loop; /* or NULL for a cast */
    uint8_t function;
    uint8_t operand_count, operands[TARRY__MAX_OPERANDS], result;
    bool saturates; /* of a cast */
} tarry__instruction;

typedef struct {
    size_t view_count, value_count, count;
    const tarry__view *views[TARRY__MAX_LISTED_VIEWS]; /* the first is the last step's store */
    tarry__listed_value values[TARRY__MAX_VALUES];
    tarry__instruction instructions[TARRY__MAX_VALUES];
    tarry__loop squares[TARRY__DTYPE_COUNT - TARRY_F32]; /* which stand in for powers of 2 */
} tarry__listing;

/* The listing borrows the steps, and cannot move. It reads the exponent of a power, if that is one
 * element. */
void tarry__listing_init(tarry__listing *listing, const tarry__step *steps, size_t count);

/* The same, for views that the host cannot read. */
void tarry__listing_init_unread(tarry__listing *listing, const tarry__step *steps, size_t count);

#endif
