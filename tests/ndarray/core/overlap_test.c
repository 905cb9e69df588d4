/* The overlap check, against marking every byte. */
#include "ndarray/core/overlap.h"

#include <string.h>

#include "tests/support/test.h"

enum {
    AXES = 3,
    CELLS = 8 * 9 * 10
};

typedef struct {
    int64_t first, shape[AXES], strides[AXES];
} box;

static int16_t memory[CELLS];
static uint64_t state;

static int64_t below(int64_t limit) {
    state = state * UINT64_C(6364136223846793005) + 1;
    return (int64_t)(state >> 33) % limit;
}

/* Cuts the axis down to a random stretch, with that step. */
static void slice(box *self, size_t axis, int64_t step) {
    int64_t start = below(self->shape[axis]);
    int64_t room = step > 0 ? self->shape[axis] - 1 - start : start;
    self->first += start * self->strides[axis];
    self->shape[axis] = 1 + room / (step > 0 ? step : -step) / (1 + below(2));
    self->strides[axis] *= step;
}

static box random_box(void) {
    box made = {0, {8, 9, 10}, {90, 10, 1}};
    for (size_t axis = 0; axis < AXES; axis++)
        slice(&made, axis, (1 + below(3)) * (below(4) ? 1 : -1));
    return made;
}

static void paint(const box *self) {
    for (int64_t i = 0; i < self->shape[0]; i++) {
        for (int64_t j = 0; j < self->shape[1]; j++) {
            for (int64_t k = 0; k < self->shape[2]; k++)
                memory[self->first + i * self->strides[0] + j * self->strides[1] +
                       k * self->strides[2]]++;
        }
    }
}

static bool really_overlap(const box *a, const box *b) {
    memset(memory, 0, sizeof memory);
    paint(a);
    paint(b);
    return memchr(memory, 2, sizeof memory);
}

static bool may_overlap(const box *a, const box *b) {
    return tarry__views_may_overlap(
        &(tarry__view){memory + a->first, a->shape, a->strides, AXES, TARRY_I16},
        &(tarry__view){memory + b->first, b->shape, b->strides, AXES, TARRY_I16});
}

TEST(no_overlap_is_missed) {
    int overlaps = 0;
    for (int round = 0; round < 20000; round++) {
        box a = random_box(), b = random_box();
        overlaps += really_overlap(&a, &b);
        ASSERT_MSG(!really_overlap(&a, &b) || may_overlap(&a, &b), "in round %d", round);
    }
    ASSERT(overlaps > 100);
}

TEST(tiles_of_any_slice_are_found_to_be_apart) {
    for (int round = 0; round < 20000; round++) {
        box a = random_box(), b = a;
        for (size_t axis = 0; axis < AXES; axis++) {
            slice(&a, axis, 1);
            slice(&b, axis, 1);
        }
        ASSERT_MSG(may_overlap(&a, &b) == really_overlap(&a, &b), "in round %d", round);
    }
}
