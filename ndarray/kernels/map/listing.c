/* Lists a program. A step that reads a view after a store to it takes the stored value. */
#include "ndarray/kernels/map/listing.h"

#include "ndarray/kernels/map/copy.h"

_Static_assert(TARRY__MAX_VALUES < TARRY__UNLISTED, "a byte numbers the values");

typedef struct {
    tarry__listing *listing;
    bool may_read;
    uint8_t results[TARRY__MAX_STEPS];
    /* For each view, the value last stored in it, or else its latest input, or else none. */
    uint8_t contents[TARRY__MAX_LISTED_VIEWS];
} lister;

static bool is_same_memory(const tarry__view *a, const tarry__view *b) {
    bool same = a->data == b->data && a->dtype == b->dtype;
    for (size_t back = 0; same && (back < a->ndim || back < b->ndim); back++)
        same = tarry__stride_from_end(a, back) == tarry__stride_from_end(b, back);
    return same;
}

static uint8_t list_view(lister *self, const tarry__view *view) {
    tarry__listing *listing = self->listing;
    size_t index = 0;
    while (index < listing->view_count && !is_same_memory(listing->views[index], view))
        index++;
    if (index == listing->view_count) {
        listing->views[listing->view_count++] = view;
        self->contents[index] = TARRY__UNLISTED;
    }
    return (uint8_t)index;
}

static uint8_t add_value(tarry__listing *listing, tarry_dtype dtype) {
    tarry__listed_value *value = &listing->values[listing->value_count];
    value->dtype = dtype;
    value->view = TARRY__UNLISTED;
    value->is_input = value->saturates = false;
    return (uint8_t)listing->value_count++;
}

/* The caller sets what it does. Records are filled where they lie, which is several times as fast
 * as building them from bytes and copying them. */
static tarry__instruction *add_instruction(tarry__listing *listing, const uint8_t *operands,
                                           size_t count, tarry_dtype dtype) {
    const uint8_t index = (uint8_t)listing->count++;
    tarry__instruction *instruction = &listing->instructions[index];
    for (size_t i = 0; i < count; i++) {
        instruction->operands[i] = operands[i];
        listing->values[operands[i]].last_use = index;
    }
    instruction->operand_count = (uint8_t)count;
    instruction->result = add_value(listing, dtype);
    listing->values[instruction->result].last_use = index;
    return instruction;
}

static inline uint8_t cast(tarry__listing *listing, uint8_t value, tarry_dtype dtype,
                           bool saturates) {
    if (listing->values[value].dtype == dtype)
        return value;
    tarry__instruction *instruction = add_instruction(listing, &value, 1, dtype);
    instruction->loop = NULL;
    instruction->function = TARRY__FN_IDENTITY;
    instruction->saturates = saturates;
    return instruction->result;
}

static uint8_t list_operand(lister *self, const tarry__step *step, size_t which) {
    tarry__listing *listing = self->listing;
    const tarry__step_input *operand = &step->operands[which];
    const tarry_dtype dtype = step->loop.operands[which];
    if (!operand->view)
        return cast(listing, self->results[operand->step], dtype, step->saturates);
    const uint8_t view = list_view(self, operand->view), known = self->contents[view];
    const bool saturates = step->saturates && operand->view->dtype != dtype;
    if (known != TARRY__UNLISTED) {
        const tarry__listed_value *value = &listing->values[known];
        if (!value->is_input || (value->dtype == dtype && value->saturates == saturates))
            return cast(listing, known, dtype, saturates);
    }
    const uint8_t input = self->contents[view] = add_value(listing, dtype);
    listing->values[input].view = view;
    listing->values[input].is_input = true;
    listing->values[input].saturates = saturates;
    return input;
}

static bool is_two(const tarry__view *view) {
    if (!view || tarry__view_size(view) != 1)
        return false;
    double parts[2] = {0};
    tarry__cast_run(parts, tarry__is_complex(view->dtype) ? TARRY_C128 : TARRY_F64, 1, view->data,
                    view->dtype, 1, 1);
    return parts[0] == 2 && parts[1] == 0;
}

/* The loop of a power squares by a product too. In a program of one element, a step might write the
 * exponent. */
static bool is_square(const tarry__listing *listing, const tarry__step *step) {
    return step->function == TARRY__FN_POW && step->loop.result >= TARRY_F32 &&
           tarry__view_size(listing->views[0]) > 1 && is_two(step->operands[1].view);
}

static const tarry__loop *square_loop(tarry__listing *listing, tarry_dtype dtype) {
    tarry__loop *square = &listing->squares[dtype - TARRY_F32];
    *square = (tarry__loop){tarry__find_loop(TARRY__FN_SQUARE, dtype), 1, {dtype}, dtype};
    return square;
}

/* An identity before a cast needs no instruction. */
static uint8_t list_loop(lister *self, const tarry__step *step) {
    const bool squares = self->may_read && is_square(self->listing, step);
    const tarry__loop *loop = squares ? square_loop(self->listing, step->loop.result) : &step->loop;
    uint8_t operands[TARRY__MAX_OPERANDS] = {0};
    for (size_t i = 0; i < loop->operand_count; i++)
        operands[i] = list_operand(self, step, i);
    if (step->function == TARRY__FN_IDENTITY && step->dtype != loop->result)
        return operands[0];
    tarry__instruction *instruction =
        add_instruction(self->listing, operands, loop->operand_count, loop->result);
    instruction->loop = loop;
    instruction->function = squares ? TARRY__FN_SQUARE : step->function;
    return instruction->result;
}

static void list_store(lister *self, const tarry__view *store, uint8_t value) {
    tarry__listed_value *values = self->listing->values;
    const uint8_t view = list_view(self, store), before = self->contents[view];
    if (before != TARRY__UNLISTED && !values[before].is_input)
        values[before].view = TARRY__UNLISTED;
    self->contents[view] = cast(self->listing, value, store->dtype, false);
    values[self->contents[view]].view = view;
}

static void list(tarry__listing *listing, const tarry__step *steps, size_t count, bool may_read) {
    lister self;
    self.may_read = may_read;
    self.listing = listing;
    listing->view_count = listing->value_count = listing->count = 0;
    list_view(&self, steps[count - 1].store);
    for (size_t i = 0; i < count; i++) {
        self.results[i] = cast(listing, list_loop(&self, &steps[i]), steps[i].dtype, false);
        if (steps[i].store)
            list_store(&self, steps[i].store, self.results[i]);
    }
}

void tarry__listing_init(tarry__listing *listing, const tarry__step *steps, size_t count) {
    list(listing, steps, count, true);
}

void tarry__listing_init_unread(tarry__listing *listing, const tarry__step *steps, size_t count) {
    list(listing, steps, count, false);
}
