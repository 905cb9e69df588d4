/* Finds the longest runs of instructions that fit one size of lane, and writes each as a formula.
 */
#include "ndarray/kernels/map/stages.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"

/* An instruction may load and cast each operand, and then has itself and a store. */
enum {
    TERMS_PER_INSTRUCTION = 2 * TARRY__MAX_OPERANDS + 2
};

typedef struct {
    const tarry__listing *listing;
    const tarry__tile_form *forms;
    tarry__stage_port *ports;
    size_t port_count;
    int64_t saved_passes; /* over a tile, against the interpreter */
    uint8_t terms[TARRY__MAX_VALUES];
    tarry__formula formula;
} translation;

static unsigned lanes_for(const tarry__listing *listing, size_t index) {
    const tarry__instruction *instruction = &listing->instructions[index];
    const tarry_dtype last =
        listing->values[instruction->operands[instruction->operand_count - 1]].dtype;
    if (instruction->loop)
        return tarry__lanes_to_apply(instruction->function, last);
    return tarry__lanes_to_cast(listing->values[instruction->result].dtype, last);
}

/* Gives the end of the run, which is empty if the first instruction cannot be emitted. */
static size_t find_run(const tarry__listing *listing, size_t first, unsigned *lane_bytes) {
    unsigned lanes = TARRY__ANY_LANES;
    size_t end = first;
    for (unsigned next; end < listing->count && (next = lanes & lanes_for(listing, end)); end++)
        lanes = next;
    *lane_bytes = lanes & -lanes;
    return end;
}

static uint8_t add_term(translation *self, tarry__term_kind kind, tarry_dtype dtype,
                        const uint8_t *operands, size_t count) {
    tarry__term *term = memset(&self->formula.terms[self->formula.count], 0, sizeof *term);
    term->kind = kind;
    term->dtype = dtype;
    term->operand_count = (uint8_t)count;
    for (size_t i = 0; i < count; i++)
        term->operands[i] = operands[i];
    return (uint8_t)self->formula.count++;
}

/* Gives the value's form as the loop sees it. What it cannot use in place is dense in a buffer. */
static tarry__tile_form add_port(translation *self, uint8_t value) {
    const tarry__listed_value *listed = &self->listing->values[value];
    const bool is_in_view = listed->view != TARRY__UNLISTED &&
                            self->forms[listed->view] != TARRY__ANY_STRIDES &&
                            (tarry__lanes_to_hold(self->listing->views[listed->view]->dtype) &
                             self->formula.lane_bytes);
    const tarry__tile_form form = is_in_view ? self->forms[listed->view] : TARRY__DENSE_TILES;
    self->ports[self->port_count++] = (tarry__stage_port){value, is_in_view};
    self->saved_passes += form != TARRY__DENSE_TILES;
    return form;
}

static uint8_t load(translation *self, uint8_t value) {
    const tarry__listed_value *listed = &self->listing->values[value];
    const bool splats = add_port(self, value) == TARRY__ONE_PER_ROW;
    const tarry_dtype dtype = self->ports[self->port_count - 1].is_in_view
                                  ? self->listing->views[listed->view]->dtype
                                  : listed->dtype;
    const uint8_t term =
        add_term(self, splats ? TARRY__TERM_SPLAT : TARRY__TERM_LOAD, dtype, NULL, 0);
    if (dtype == listed->dtype)
        return term;
    self->saved_passes++;
    return add_term(self, TARRY__TERM_CAST, listed->dtype, &term, 1);
}

static void add_instruction(translation *self, const tarry__instruction *instruction, size_t end) {
    const tarry__listed_value *result = &self->listing->values[instruction->result];
    uint8_t operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const uint8_t operand = instruction->operands[i];
        if (self->terms[operand] == TARRY__UNLISTED)
            self->terms[operand] = load(self, operand);
        operands[i] = self->terms[operand];
    }
    const uint8_t made = self->terms[instruction->result] =
        add_term(self, instruction->loop ? TARRY__TERM_APPLY : TARRY__TERM_CAST, result->dtype,
                 operands, instruction->operand_count);
    self->formula.terms[made].function = instruction->function;
    if (result->view != TARRY__UNLISTED || result->last_use >= end) {
        add_port(self, instruction->result);
        add_term(self, TARRY__TERM_STORE, result->dtype, &made, 1);
    }
}

/* Gives false if the formula would be too long. */
static bool translate(translation *self, size_t first, size_t end) {
    memset(self->terms, TARRY__UNLISTED, self->listing->value_count);
    self->port_count = self->formula.count = 0;
    self->saved_passes = (int64_t)(end - first) - 1;
    for (size_t index = first; index < end; index++) {
        if (self->formula.count + TERMS_PER_INSTRUCTION > TARRY__MAX_TERMS)
            return false;
        add_instruction(self, &self->listing->instructions[index], end);
    }
    return true;
}

static void add_interpreted(tarry__stages *stages, size_t first, size_t end) {
    for (size_t index = first; index < end; index++)
        stages->at[stages->count++] = (tarry__stage){.first = (uint8_t)index, (uint8_t)(index + 1)};
}

/* Adds the stages for a start of the run, and gives where that ends. */
static size_t add_run(tarry__stages *stages, translation *self, tarry__code_cache *code,
                      int64_t size, size_t first, size_t end) {
    self->ports = stages->ports + stages->port_count;
    while (!translate(self, first, end))
        end -= (end - first) / 2;
    const int64_t gain = self->saved_passes * size;
    tarry__cached_loop *emitted = tarry__code_is_worth_seeking(code, gain)
                                      ? tarry__code_pin(code, &self->formula, gain)
                                      : NULL;
    if (!emitted) {
        add_interpreted(stages, first, end);
        return end;
    }
    stages->at[stages->count++] =
        (tarry__stage){emitted, (uint8_t)first, (uint8_t)end, (uint16_t)stages->port_count,
                       (uint16_t)self->port_count};
    stages->port_count += self->port_count;
    return end;
}

void tarry__stages_init(tarry__stages *stages, const tarry__listing *listing,
                        const tarry__tile_form *forms, tarry__code_cache *code, int64_t size) {
    translation self;
    self.listing = listing;
    self.forms = forms;
    self.formula.vector_bytes = (uint16_t)tarry__emitted_vector_bytes();
    stages->count = stages->port_count = 0;
    size = tarry__smaller(size, INT32_MAX); /* which pays for anything, and overflows nothing */
    if (!code || !self.formula.vector_bytes ||
        !tarry__code_is_worth_seeking(code, (int64_t)listing->value_count * size)) {
        add_interpreted(stages, 0, listing->count);
        return;
    }
    for (size_t first = 0, end; first < listing->count; first = end) {
        unsigned lane_bytes;
        end = find_run(listing, first, &lane_bytes);
        self.formula.lane_bytes = (uint16_t)lane_bytes;
        if (end > first)
            end = add_run(stages, &self, code, size, first, end);
        else
            add_interpreted(stages, first, ++end);
    }
}

void tarry__stages_release(const tarry__stages *stages) {
    for (size_t i = 0; i < stages->count; i++) {
        if (stages->at[i].emitted)
            tarry__code_unpin(stages->at[i].emitted);
    }
}
