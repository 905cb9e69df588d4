/* The values that change along a row choose first, in one scan. Invariants get the registers that
 * are left: one in the frame costs only a memory operand. */
#include "ndarray/kernels/emit/homes.h"

enum {
    HOME_COUNT = TARRY__FIRST_SLOT + TARRY__FRAME_SLOTS
};

typedef struct {
    unsigned registers;
    bool is_taken[HOME_COUNT], was_taken[HOME_COUNT];
} homes;

/* The last use of an invariant counts only the loop along the row, and is 0 if there is none. */
static void find_uses(tarry__primitives *primitives) {
    for (size_t index = primitives->count; index-- > 0;) {
        tarry__primitive *user = &primitives->at[index];
        user->is_live |= user->action == TARRY__DO_STORE;
        for (size_t i = 0; user->is_live && i < tarry__action_arity(user->action); i++) {
            tarry__primitive *used = &primitives->at[user->operands[i]];
            used->is_live = true;
            if (used->last_use == 0 && !user->is_invariant)
                used->last_use = (uint16_t)index;
        }
    }
}

static bool take(homes *self, tarry__primitive *primitive, unsigned first) {
    for (unsigned home = first; home < HOME_COUNT; home++) {
        if (!self->is_taken[home] && (home < self->registers || home >= TARRY__FIRST_SLOT)) {
            self->is_taken[home] = self->was_taken[home] = true;
            primitive->home = (uint16_t)home;
            return true;
        }
    }
    return false;
}

/* A result may take the home of an operand that ends with it. */
static bool place_varying(homes *self, tarry__primitives *primitives) {
    for (size_t index = 0; index < primitives->count; index++) {
        tarry__primitive *user = &primitives->at[index];
        if (!user->is_live || user->is_invariant)
            continue;
        for (size_t i = 0; i < tarry__action_arity(user->action); i++) {
            const tarry__primitive *used = &primitives->at[user->operands[i]];
            if (!used->is_invariant && used->last_use == index)
                self->is_taken[used->home] = false;
        }
        if (user->action != TARRY__DO_STORE && !take(self, user, 0))
            return false;
    }
    return true;
}

static bool place_invariants(homes *self, tarry__primitives *primitives) {
    for (size_t home = 0; home < HOME_COUNT; home++)
        self->is_taken[home] = self->was_taken[home];
    for (size_t index = 0; index < primitives->count; index++) {
        tarry__primitive *primitive = &primitives->at[index];
        if (primitive->is_live && primitive->is_invariant &&
            !take(self, primitive, primitive->last_use ? 0 : TARRY__FIRST_SLOT))
            return false;
    }
    return true;
}

bool tarry__homes_assign(tarry__primitives *primitives, unsigned registers) {
    homes self = {.registers = registers};
    find_uses(primitives);
    return place_varying(&self, primitives) && place_invariants(&self, primitives);
}
